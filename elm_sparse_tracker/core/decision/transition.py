"""From the state and a probability to the next status."""

from dataclasses import dataclass

from elm_sparse_tracker.core.arrays import TINY
from elm_sparse_tracker.core.decision.state import State
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Status


@dataclass(frozen=True)
class PresenceSettings:
    """What follows from the score, which is the probability that the box is on the target."""

    # fmt: off
    lost_below: float = setting(0.5, 0.0, 1.0, live=True, basic=True,
        doc='A box with a lower score is not believed, and the target is reported as lost. Higher '
        'notices a loss sooner and raises more false alarms.')
    learn_above: float = setting(0.05, 0.0, 1.0, live=True,
        doc='Least score of a box that the short-term models learn.')
    trusted_above: float = setting(0.82, 0.0, 1.0, live=True,
        doc='Least score of a box that the long-term models learn.')
    resume_above: float = setting(0.45, 0.0, 1.0, live=True,
        doc='Least score of a find that helps to end a loss. Higher takes fewer distractors.')
    lead_iou: float = setting(0.25, 0.0, 1.0, live=True,
        doc='A find with a higher IoU with a doubted box continues it, and needs no confirmation.')
    stripes_margin: float = setting(0.125, 0.01, 2.0, live=True,
        doc="After a crossing or a loss, an upright box is withheld if its stripes' likeness drops "
        'by more.')
    crossing_above: float = setting(0.25, 0.0, 2.0, live=True,
        doc='A rival crosses if its relative peak times the likeness of its stripes is higher.')
    confirm_frames: int = setting(2, 1, 100, live=True,
        doc='Frames in a row that must show that find, or a distractor. A find needs more if its '
        'score is only fair.')
    replaced_above: float = setting(0.34, 0.01, 3.0, live=True,
        doc='A box with other colours scores 0 if its likeness of shape drops by more, or by much '
        'more for a target that often changes. Its score falls from half of that on.')
    recoloured_above: float = setting(0.25, 0.01, 2.0, live=True,
        doc='Drop in the likeness of its stripes from which a box has other colours.')
    shape_jitter: float = setting(0.1, 0.0, 1.0, live=True,
        doc='Share of its usual level by which the likeness of shape drops without any cause.')
    new_frames: int = setting(8, 1, 1000, live=True,
        doc="Frames that give a target's first stripes, and show how much its shape varies.")
    usual_rate: float = setting(0.012, 0.0, 1.0, live=True,
        doc="Learning rate of the cues' usual levels, and of the target's colour stripes.")
    cue_rate: float = setting(0.25, 0.0, 1.0, live=True,
        doc="Learning rate of the cues' running means, and of the trusted shape.")
    model: str = setting('',
        doc='A file from `elm-tracker benchmark fit`; empty for the one in the package.')


def transition(
    settings: PresenceSettings, state: State, probability: float, on_lead: bool
) -> tuple[Status, float]:
    """Return the next status and the evidence for the lead.

    A missed re-detection can be made up for in the next frame, but a wrong one is learned and
    lasts. So a new find must keep its score for several frames, and a fair score for many.

    Args:
        settings: The thresholds.
        state: The state before this frame.
        probability: That the frame's best box is on the target.
        on_lead: Whether that box is on the object that was followed in the last frame.
    """
    least = settings.resume_above
    margin = (probability - least) / max(settings.trusted_above - least, TINY)
    evidence = max(min(margin, 1) + on_lead * state.evidence, 0)
    unbroken = on_lead and state.status is not Status.LOST
    confirmed = unbroken or evidence >= settings.confirm_frames
    if not (confirmed and probability >= settings.lost_below):
        followed = unbroken and probability >= settings.learn_above
        return Status.DOUBTED if followed else Status.LOST, evidence
    if probability < settings.learn_above:
        return Status.UNCERTAIN, 0
    return Status.VISIBLE if probability < settings.trusted_above else Status.TRUSTED, 0
