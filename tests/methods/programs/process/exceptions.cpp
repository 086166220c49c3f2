namespace shop {
volatile int sink;

template <typename Price> __attribute__((noinline)) void refuse(Price price)
{
    throw price;
}

__attribute__((noinline)) void buy(int price)
{
    refuse(price);
}

__attribute__((noinline)) void apologise()
{
    volatile char letter[4096];
    letter[sink] = 0;
}
} // namespace shop

int main()
{
    for (int i = 0; i < 50; i++) {
        try {
            shop::buy(i);
        } catch (int) {
            shop::apologise();
        }
    }
}
