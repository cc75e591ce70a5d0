/* Chooses the window for a tolerance, and fits a polynomial to each of its cells. */
#include "kernels/compiler/ir/gridding.h"

#include <string.h>

/* On a grid of twice the modes, a width of 3 leaves a relative error of 0.0043 along each axis, and
 * each further cell 0.109 of that. Three axes then come to at most 1.2 eps. */
int window_width(float eps, bool is_single) {
    int width = 3, most = is_single ? 8 : MAX_WINDOW_WIDTH - 1;
    while (width < most && 0.0043 * pow(0.109, width - 3) > 0.7 * eps)
        width++;
    return width;
}

/* Beatty, Nishimura and Pauly, IEEE Transactions on Medical Imaging 24 (2005), equation 5. */
double window_beta(int width) {
    return M_PI * sqrt(0.5625 * width * width - 0.8);
}

static long double window_at(long double t, double beta) {
    long double quarter_square = (1 - t * t) * beta * beta / 4, term = 1, sum = 1;
    for (int k = 1; term > sum * 0x1p-64L; k++) {
        term *= quarter_square / (k * k);
        sum += term;
    }
    return sum * expl(-beta);
}

/* Interpolates at Chebyshev's nodes: Newton's divided differences, multiplied out. */
static void fit_cell(int width, int cell, const long double *nodes, double *terms) {
    int count = window_terms(width);
    long double fit[MAX_WINDOW_WIDTH];
    for (int i = 0; i < count; i++)
        fit[i] = window_at((2 * cell + 1 - width - nodes[i]) / width, window_beta(width));
    for (int order = 1; order < count; order++) {
        for (int i = count - 1; i >= order; i--)
            fit[i] = (fit[i] - fit[i - 1]) / (nodes[i] - nodes[i - order]);
    }
    for (int node = count - 2; node >= 0; node--) {
        for (int i = node; i < count - 1; i++)
            fit[i] -= nodes[node] * fit[i + 1];
    }
    for (int i = 0; i < count; i++)
        terms[i] = (double)fit[i];
}

void window_polynomials(int width, struct polynomials *polynomials) {
    int count = window_terms(width);
    long double nodes[MAX_WINDOW_WIDTH];
    memset(polynomials, 0, sizeof *polynomials);
    for (int i = 0; i < count; i++)
        nodes[i] = cos(M_PI * (i + 0.5) / count);
    for (int cell = 0; cell < (width + 1) / 2; cell++) {
        double *terms = polynomials->terms[cell], *mirrored = polynomials->terms[width - 1 - cell];
        fit_cell(width, cell, nodes, terms);
        for (int i = 0; i < count; i++)
            mirrored[i] = i % 2 == 0 ? terms[i] : mirrored == terms ? 0 : -terms[i];
    }
}
