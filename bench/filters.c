#include <stdint.h>

static int clamp(int n, int last) { return n < 0 ? 0 : n > last ? last : n; }

/* The loops of the gallery's histogram median, as they are written there. */
void histogram_median(int width, int height, const uint8_t *image, uint8_t *result) {
    static const int weight[3][3] = {{1, 2, 1}, {2, 3, 2}, {1, 2, 1}};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int counts[4][256] = {{0}};
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++) {
                    const int at = clamp(y + j - 1, height - 1) * width + clamp(x + i - 1, width - 1);
                    for (int c = 0; c < 4; c++) counts[c][image[4 * at + c]] += weight[j][i];
                }
            for (int c = 0; c < 4; c++) {
                for (int level = 1; level < 256; level++) counts[c][level] += counts[c][level - 1];
                int level = 0;
                while (counts[c][level] <= counts[c][255] / 2) level++;
                result[4 * (y * width + x) + c] = level;
            }
        }
}

/* Arithmetic that touches no memory, to see what a second thread can give on this machine. */
float arithmetic(int64_t steps) {
    float lanes[64] = {0};
    for (int64_t step = 0; step < steps; step++)
        for (int k = 0; k < 64; k++) lanes[k] = lanes[k] * 0.5f + k;
    float total = 0;
    for (int k = 0; k < 64; k++) total += lanes[k];
    return total;
}
