/* Prints the microseconds of CPU that reading the request in a file takes. */
#include "dialect/body.h"

#include <stdio.h>
#include <time.h>

#define ROUNDS 1000

int main(int argc, char **argv) {
    static char text[1 << 22];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return 1;
    spw_span request = {text, fread(text, 1, sizeof text, file)};
    fclose(file);
    struct body body;
    char problem[BODY_PROBLEM_SIZE];
    clock_t start = clock();
    for (int i = 0; i < ROUNDS; i++)
        if (!body_read(request, &(struct asked_endpoint){.dialect = USUAL_DIALECT}, &body, problem))
            return 1;
    printf("%f\n", (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC / ROUNDS);
    return 0;
}
