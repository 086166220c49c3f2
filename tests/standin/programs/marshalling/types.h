typedef int *int_pointer_t;
typedef int triple_t[3];
