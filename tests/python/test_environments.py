"""Vector environments, and users written in Python."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, NormalizeObservation, RecordEpisodeStatistics

import throng

ASK, QUERY, GOODBYE = 0, 1, 4


def sample(count: int, *users: str | throng.User, **options: object) -> throng.VectorEnv:
    return throng.VectorEnv("sample", count, users, device="cpu", **options)


def wander(envs: throng.VectorEnv, steps: int, seed: int = 0) -> Iterator[tuple[Any, ...]]:
    """Steps with random allowed actions."""
    draws = np.random.default_rng(0)
    _, info = envs.reset(seed=seed)
    for _ in range(steps):
        step = envs.step((draws.random(info["action_mask"].shape) * info["action_mask"]).argmax(1))
        info = step[4]
        yield step


@pytest.mark.parametrize("name", ["Sample", "MultiWOZ"])
def test_gymnasiums_spaces_and_wrappers_fit(name: str, request: pytest.FixtureRequest) -> None:
    options = {} if name == "Sample" else {"data": request.getfixturevalue("data")}
    plain = gymnasium.make_vec(f"throng/{name}-v0", num_envs=5, device="cpu", **options)
    assert plain.reset(seed=1)[0] in plain.observation_space
    assert len(set(plain.action_names)) == plain.reset()[1]["action_mask"].shape[1] == len(plain.action_names)
    envs = DictInfoToList(RecordEpisodeStatistics(NormalizeObservation(plain)))
    envs.reset(seed=1)
    envs.action_space.seed(0)
    infos = [info for _ in range(50) for info in envs.step(envs.action_space.sample())[4]]
    returns = [info["episode"]["r"] for info in infos if "episode" in info and not info["success"]]
    assert len(returns) >= 5
    assert max(returns) <= -1


def test_a_seed_decides_all_and_kept_arrays_stay() -> None:
    envs = sample(300)
    kept = [step[0] for step in wander(envs, 12)]
    assert np.array_equal(kept, [step[0].copy() for step in wander(envs, 12)])
    assert not np.array_equal(kept, [step[0] for step in wander(envs, 12, seed=1)])
    first = envs.reset(seed=5)[0]
    assert np.array_equal(first[:7], sample(7).reset(seed=5)[0])
    assert not np.array_equal(first, envs.reset()[0])
    envs.close()
    assert np.array_equal(first, sample(300).reset(seed=5)[0])


def test_memory_is_reused_and_never_copied() -> None:
    addresses = {step[0].ctypes.data for step in wander(sample(64), 30)}
    assert len(addresses) <= 3


def test_rewards_are_the_tasks() -> None:
    steps = list(wander(sample(2000, autoreset_mode="SameStep"), 10))
    for _, rewards, terminated, truncated, info in steps:
        assert rewards == pytest.approx(np.where(terminated, np.where(info["success"], 1, -1), -0.1))
        assert not truncated.any()
    assert sum(step[4]["success"].sum() for step in steps) > 0
    shaped = next(wander(sample(50, settings={"learner.reward": "shaped"}), 1))
    assert (shaped[1][~shaped[2]] == 1).any()


@pytest.mark.parametrize("task", ["sample", "multiwoz"])
def test_both_ways_to_restart_open_the_same_dialogues(task: str, request: pytest.FixtureRequest) -> None:
    options = {"device": "cpu"} | ({} if task == "sample" else {"data": request.getfixturevalue("data")})
    later, now = (
        throng.VectorEnv(task, 1, autoreset_mode=mode, **options)
        for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)
    )
    idle = np.zeros(now.action_space.shape)
    opening = now.reset(seed=2)[0]
    assert np.array_equal(later.reset(seed=2)[0], opening)
    while not (ended := now.step(idle))[2]:
        assert np.array_equal(later.step(idle)[0], ended[0])
    last = later.step(idle)
    assert last[1:3] == ended[1:3]
    observations, rewards, terminated, _, info = later.step(idle)
    assert (rewards, terminated) == (0, False)
    assert np.array_equal(observations, ended[0])
    assert np.array_equal(info["action_mask"], ended[4]["action_mask"])
    assert not np.array_equal(observations, opening)


def test_users_are_drawn_by_their_probabilities() -> None:
    envs = sample(4000, "formal", "casual", "quoting")
    envs.user_probabilities = {"quoting": 3, "casual": 1, "formal": 0}
    assert envs.user_probabilities == {"formal": 0, "casual": 0.25, "quoting": 0.75}
    counts = np.bincount(envs.reset(seed=0)[1]["user"])
    # Four standard deviations.
    assert counts[0] == 0
    assert abs(counts[1] - 1000) < 110
    envs.user_probabilities = [1, 0, 0]
    envs.step([GOODBYE] * 4000)
    assert not envs.step([ASK] * 4000)[4]["user"].any()
    for shares in ([0, 0, 0], [1, 1], [-1, 1, 1], [1, np.nan, 1]):
        with pytest.raises(throng.Error, match="shares"):
            envs.user_probabilities = shares


def test_actions_may_have_any_common_type() -> None:
    envs = sample(4)
    values = np.array([0, 1, 1, 0])
    results = []
    for actions in [[0, 1, 1, 0], values.repeat(2)[::2], *(values.astype(kind) for kind in "?bBiIqfd")]:
        envs.reset(seed=0)
        results.append(envs.step(actions)[0])
    assert all(np.array_equal(result, results[0]) for result in results)


def test_misuse_names_its_cause() -> None:
    envs = sample(2)
    with pytest.raises(throng.Error, match="need a reset"):
        envs.step([0, 0])
    for bad in (6, -1, 0.5, np.nan, 2**32):
        envs.reset()
        with pytest.raises(throng.Error, match=r"environment 1 .* from 0 to 5"):
            envs.step([0, bad])
    envs.reset()
    with pytest.raises(throng.Error, match=r"shape \(2\), not \(2, 1\)"):
        envs.step([[0], [0]])
    for wrong in (None, ["a", "b"], np.zeros(2, np.float16)):
        with pytest.raises(TypeError, match="actions must be"):
            envs.step(wrong)
    envs.step([0, 0])
    envs.close()
    with pytest.raises(throng.Error, match="closed"):
        envs.reset()
    for options, cause in [
        ({"settings": {"goals": "test"}}, "goals"),
        ({"arrays": "jax"}, "numpy, torch or dlpack"),
    ]:
        with pytest.raises(throng.Error, match=cause):
            sample(1, **options)
    with pytest.raises(throng.Error, match="environments, not 0"):
        sample(0)


def test_tensors_share_the_engines_memory() -> None:
    torch = pytest.importorskip("torch")
    tensors, arrays = sample(9, arrays="torch"), sample(9)
    tensors.reset(seed=0), arrays.reset(seed=0)
    addresses = set()
    for action in (ASK, QUERY, QUERY, ASK):
        observations, rewards, _, _, info = tensors.step(torch.full((9,), action))
        expected = arrays.step([action] * 9)
        assert torch.equal(observations, torch.from_numpy(expected[0]))
        assert torch.equal(rewards, torch.from_numpy(expected[1]))
        addresses.add(observations.data_ptr())
    assert len(addresses) == 2
    assert info["action_mask"].dtype == torch.bool
    raw = sample(9, arrays="dlpack").reset()[0]
    assert torch.from_dlpack(raw).data_ptr() == np.from_dlpack(raw).ctypes.data


def brief(prompt: throng.Prompt) -> str:
    return "thank you" if len(prompt.history) >= 4 else "i want\n" + " ".join(prompt.constraints.values())


def test_a_user_is_asked_in_batches_and_sees_the_dialogue() -> None:
    calls: list[list[throng.Prompt]] = []
    user = throng.User("mine", lambda prompts: calls.append(prompts) or map(brief, prompts))
    scores = throng.evaluate(
        lambda observations, _: [QUERY] * len(observations),
        "sample",
        [user],
        dialogues=40,
        transcripts=True,
        device="cpu",
    )
    assert len(calls[0]) == 40
    assert len(calls) <= 5
    assert {prompt.system_act for prompt in calls[0]} == {"start"}
    assert len({prompt.seed for call in calls for prompt in call}) == sum(map(len, calls))
    opening, (second, *_) = calls[0][0], calls[1]
    transcript = scores["transcripts"][0]
    goal = json.loads(transcript.splitlines()[1].removeprefix("goal"))
    assert opening.history == []
    assert opening.constraints == {slot: f"value_{slot}" for slot in goal["constraints"]}
    assert (list(opening.booking), opening.requests) == (
        list(goal.get("booking", [])),
        goal.get("requests", []),
    )
    assert second.history[0] == "i want " + " ".join(goal["constraints"].values()).lower()
    assert f"system  {second.history[1]}  [{second.system_act}]" in transcript


def test_a_user_is_an_arm_of_the_bandit_and_its_run_survives_it(tmp_path: Path) -> None:
    budget = [10**9]

    def respond(prompts: list[throng.Prompt]) -> list[str]:
        budget[0] -= len(prompts)
        if budget[0] < 0:
            raise ConnectionError
        return [brief(prompt) for prompt in prompts]

    def run(name: str, version: str = "") -> dict[str, Any]:
        settings = {"seeds": 1, "dialogues": 3000, "strategies": "adaptive", "engine.save_seconds": 0}
        users = ["formal", throng.User("mine", respond, version=version)]
        return throng.run("quickstart", tmp_path / name, settings, users=users, resume=True, device="cpu")

    whole = run("whole")
    budget[0] = (10**9 - budget[0]) // 3
    with pytest.raises(ConnectionError):
        run("broken")
    budget[0] = 10**9
    with pytest.raises(throng.Error, match="has changed"):
        run("broken", version="2")
    assert run("broken")["runs"] == whole["runs"]
    last = json.loads((tmp_path / "whole/metrics.jsonl").read_text().splitlines()[-1])
    assert last["probabilities"]["mine"] not in (0, 0.5, 1)


def test_environments_go_on_after_a_user_has_raised() -> None:
    broken = [False]
    user = throng.User("mine", lambda prompts: [1 // 0 if broken[0] else brief(prompt) for prompt in prompts])
    envs = sample(50, "casual", user)
    expected = [step[0] for step in wander(envs, 8)]
    envs.reset(seed=1)
    broken[0] = True
    with pytest.raises(ZeroDivisionError):
        envs.step([QUERY] * 50)
    with pytest.raises(throng.Error, match="need a reset"):
        envs.step([QUERY] * 50)
    broken[0] = False
    assert np.array_equal(expected, [step[0] for step in wander(envs, 8)])


def test_a_user_with_acts_has_the_pair_rule_and_one_with_no_reply_fails() -> None:
    def failures(reply: throng.Reply) -> dict[str, float]:
        user = throng.User("mine", lambda prompts: [reply] * len(prompts), gives_acts=True)
        ask = lambda observations, _: [ASK] * len(observations)  # noqa: E731
        return throng.evaluate(ask, "sample", [user], dialogues=5, device="cpu")["failures"]["mine"]

    assert failures(("ask_info", "what is the fee?"))["wrong_answer"] == 100
    assert failures(("inform_type", "some room"))["wrong_answer"] == 0
    assert failures(("inform_type", ""))["wrong_answer"] == 0
    assert failures(None)["unparsable"] == 100


@pytest.mark.parametrize(
    ("user", "error", "cause"),
    [
        (throng.User("formal", list), throng.Error, "already has"),
        (throng.User("../x", list), throng.Error, "letters, digits"),
        (throng.User("a", lambda _: []), throng.Error, "0 replies to 1 prompts"),
        (throng.User("a", lambda _: "x"), TypeError, "not one str"),
        (throng.User("a", lambda _: [3]), TypeError, "not 3"),
        (throng.User("a", lambda _: ["x " * 3000]), throng.Error, "limit is 4096"),
        (throng.User("a", lambda _: [("ask_info", "x")]), throng.Error, "with an act"),
        (throng.User("a", lambda _: [("shout", "x")], gives_acts=True), throng.Error, "the acts are"),
        (throng.User("a", lambda _: [None]), throng.Error, "with no reply"),
    ],
)
def test_a_faulty_user_is_named(user: throng.User, error: type[Exception], cause: str) -> None:
    with pytest.raises(error, match=cause):
        sample(1, user).reset()


def test_a_user_cannot_step_its_own_environments() -> None:
    envs = sample(1, throng.User("a", lambda _: envs.reset()))
    with pytest.raises(throng.Error, match="middle of another call"):
        envs.reset()
