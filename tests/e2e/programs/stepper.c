/* Runs `steps` decode steps of one op each, says so, and then waits for its input to end if a second argument is given.
 */
#include <pertoken/pertoken.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    const char* name = getenv("NAME") != NULL ? getenv("NAME") : "work";
    const pertoken_lane lane = pertoken_lane_create(name, PERTOKEN_ROLE_MAIN);
    const pertoken_site site = pertoken_site_register(PERTOKEN_LINE_OP, name, -1);
    for (long left = strtol(argv[1], NULL, 10); left > 0; --left) {
        const pertoken_step step = pertoken_step_begin(lane, PERTOKEN_PHASE_DECODE, 1, 1);
        pertoken_span_end(pertoken_span_begin(site));
        pertoken_step_end(step);
    }
    puts("done");
    fflush(stdout);
    while (argc > 2 && getchar() != EOF) {
    }
    return 0;
}
