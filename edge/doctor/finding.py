"""One line of the doctor's report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`verdict` is ok, note or FAIL. The text of a failure ends with its fix."""

    verdict: str
    subject: str
    text: str

    def __str__(self) -> str:
        first, *more = self.text.splitlines()
        return "\n".join(
            [f"{self.verdict:<5} {self.subject:<10} {first}", *(" " * 19 + line for line in more)]
        )


def judged(subject: str, text: str, fix: str | None) -> Finding:
    return Finding("FAIL", subject, f"{text} {fix}") if fix else Finding("ok", subject, text)
