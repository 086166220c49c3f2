// Nearly every call is of a small function of the C++ library, or of a class's accessor.
#include <cstdio>
#include <vector>

template <typename Number> struct Cell {
    Number content;

    Number value() const
    {
        return content;
    }
};

__attribute__((noinline)) static long total_value(const std::vector<Cell<long>> &cells)
{
    long total = 0;
    for (const auto &cell : cells)
        total = total * 31 % 1000003 + cell.value();
    return total;
}

int main()
{
    std::vector<Cell<long>> cells(20000, {1});
    long total = 0;
    for (int round = 0; round < 10; round++) {
        total += total_value(cells);
        cells.front().content++;
    }
    std::printf("%ld\n", total);
}
