/* Uses the calls that the second release added, and prints a snapshot. Never edit it. */
#include <pertoken/pertoken.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    pertoken_set_enabled(true);
    const pertoken_lane lane = pertoken_lane_create("toy", PERTOKEN_ROLE_MAIN);
    const pertoken_request request = pertoken_request_begin_after(lane, 2000000);
    const pertoken_step step = pertoken_step_begin(lane, PERTOKEN_PHASE_PREFILL, 12, 1);
    pertoken_request_join(request, step);
    pertoken_request_set_slot(request, 3);
    pertoken_request_set_prompt(request, 4, 12, 5);
    pertoken_request_add_tokens(request, 1);
    pertoken_request_preempt(request);
    pertoken_request_end_as(request, PERTOKEN_ENDING_CANCELLED);
    pertoken_ticket_finish_blocking(NULL, 0);
    pertoken_step_end(step);

    pertoken_snapshot* snapshot = pertoken_snapshot_take();
    char* text = pertoken_snapshot_prometheus(snapshot);
    char* json = pertoken_snapshot_json(snapshot);
    const bool is_counted = strstr(text, "pertoken_prompt_cached_tokens_total{lane=\"1\"} 4\n") != NULL &&
                            strstr(text, "pertoken_preemptions_total{lane=\"1\"} 1\n") != NULL;
    puts(json);
    pertoken_text_free(text);
    pertoken_text_free(json);
    pertoken_snapshot_release(snapshot);
    return is_counted ? 0 : 1;
}
