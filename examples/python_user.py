"""A user written in Python, as one more arm of the bandit.

To make it a language model, put each prompt's goal and history into a request, and ask for a sentence that
uses the placeholders.
"""

import tempfile
from pathlib import Path

import throng


def wish(slots: dict[str, str]) -> str:
    return " and ".join(slots.values())


def reply(prompt: throng.Prompt) -> str:
    match prompt.system_act:
        case "start" | "ask_type" | "no_other":
            return f"i am after {wish(prompt.constraints)}"
        case "nomatch_result" if prompt.second_choices:
            return f"how about {wish(prompt.constraints)} instead"
        case "present_result" if prompt.requests:
            return f"what is its {' and '.join(prompt.requests)}?"
        case "present_result" | "ask_reservation_info" if prompt.booking:
            booking = prompt.booking
            return f"book it for {booking['players']} players on {booking['day']} at {booking['time']}"
        case _:
            return "thank you, goodbye"


blunt = throng.User("blunt", lambda prompts: [reply(prompt) for prompt in prompts])

with tempfile.TemporaryDirectory() as folder:
    out = Path(folder, "run")
    settings = {"seeds": 1, "strategies": ["adaptive"], "test.final_dialogues": 200}
    throng.run("quickstart", out, settings, users=["formal", blunt])

    policy = out / "checkpoints/adaptive/seed-0/best.safetensors"
    scores = throng.evaluate(policy, "sample", [blunt], dialogues=200, seed=100, transcripts=True)
    print(scores["transcripts"][0])
    print(f"strict success: {scores['strict_success']['blunt']:.1f}% with the Python user")
