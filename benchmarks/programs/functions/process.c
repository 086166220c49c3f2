#include "timing.h"
#include "work.h"

int main(int count, char **words)
{
    return time_batches(count, words, work);
}
