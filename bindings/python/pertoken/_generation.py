"""The steps of one call of `generate`, from what its loop is seen to do."""

from pertoken._native import Span
from pertoken._steps import Lane, Phase, Request, Step

_SAMPLE = Span("sample", "choose tokens")


class Generation:
    """A step runs from the preparing of one pass to that of the next. A draft model has no request."""

    def __init__(self, lane: Lane, forward: Span, request: Request | None, *, has_prompt: bool = True) -> None:
        self._lane = lane
        self._forward = forward
        self._request = request
        self._has_prompt = has_prompt
        self._step: Step | None = None
        self._span: Span | None = None
        self._beams = 1
        self._rows = 0
        self._finished: set[int] = set()
        self._new_tokens = 0
        self.has_drafted = False

    def loop_begins(self, beams: int) -> None:
        """Some models, such as Whisper, run the loop several times in a call."""
        self._beams = beams
        self._finished = set()

    def encoder_begins(self, tokens: int) -> None:
        self._has_prompt = True
        self.pass_begins()
        self.forward_begins(0, tokens)

    def pass_begins(self) -> None:
        self.tokens_chosen()  # for a loop of the user's own, which need not ask whether to stop
        self.end_step()
        phase: Phase = "prefill" if self._has_prompt else "decode"
        self._step = Step(phase, input_tokens=0, output_tokens=0, lane=self._lane).__enter__()
        if self._request is not None:
            self._request.join(self._step)

    def forward_begins(self, rows: int, tokens: int) -> None:
        self._rows = rows
        if self._step is not None:
            self._step.set_tokens(input_tokens=tokens)
            self._lap(self._forward)

    def forward_ended(self) -> None:
        if self._span is self._forward:
            self._lap(_SAMPLE)

    def sequences_grow(self, tokens: int) -> None:
        self.forward_ended()
        self._has_prompt = False
        self._new_tokens = tokens

    def tokens_chosen(self) -> None:
        """A sequence that has finished is only padded, and the beams of a prompt give one token between them."""
        if self._step is not None and self._new_tokens:
            self._lap(None)
            sequences = max(self._rows // self._beams - len(self._finished), 0)
            self._step.set_tokens(output_tokens=sequences * self._new_tokens)
            if self._request is not None and sequences:
                self._request.add_tokens(self._new_tokens)
        self._new_tokens = 0

    @property
    def is_batch(self) -> bool:
        """Whether some sequences may finish before others."""
        return self._rows > 1 and self._beams == 1

    def rows_finished(self, flags: list[bool]) -> None:
        self._finished.update(row for row, flag in enumerate(flags) if flag)

    def end_step(self) -> None:
        self._lap(None)
        if self._step is not None:
            self._step.__exit__()
            self._step = None

    def _lap(self, span: Span | None) -> None:
        if self._span is not None:
            self._span.__exit__(None, None, None)
        self._span = span
        if span is not None:
            span.__enter__()
