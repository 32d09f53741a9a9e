#include <mlx/ops.h>

#include <cstdio>

int main() {
    const mlx::core::array ones = mlx::core::ones({8, 8});
    float total = 0;
    for (int i = 0; i < 3; ++i) total = mlx::core::sum(mlx::core::matmul(ones, ones)).item<float>();
    std::printf("%g\n", total);
}
