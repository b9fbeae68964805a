"""What is noted about an image as a whole."""

from collections.abc import Sequence

from cellwright.methods.fish import judges
from cellwright.methods.fish.model import FishModel
from cellwright.methods.fish.probing import Probed
from cellwright.methods.fish.stages import Stages


def facts(
    stages: Stages, probed: Sequence[Probed], planes: tuple[int, int], judge: judges.Judge
) -> dict[str, float]:
    """Return what was estimated, and what was in force."""
    surveyed, facts = stages.surveyed, {"click_accuracy": judge.accuracy}
    pixel, unit = surveyed.ruler.pixel, surveyed.ruler.unit
    if stages.has_nuclei:
        facts |= {f"diameter_{unit}": stages.diameter * pixel, "projection": surveyed.projected}
    if surveyed.channels.nuclei is not None:
        facts["nuclei_channel"] = surveyed.channels.nuclei
    if stages.nuclei.ndim == 3:
        facts |= {"first_plane": planes[0], "last_plane": planes[1] - 1}
    for each in probed:
        facts[f"threshold_{each.name}"] = each.threshold
        facts[f"spot_width_{each.name}_{unit}"] = each.width * pixel
    return facts


def remark(
    stages: Stages, model: FishModel, planes: tuple[int, int], astray: int, progress: str
) -> str:
    """Say what the user should know."""
    image, stack = stages.block.image, stages.nuclei.ndim == 3
    remarks = {
        "No nuclei were found; check the counterstain and the diameter.": (
            stages.has_nuclei and not len(stages.moments.sizes)
        ),
        f"{astray} click{' lies' if astray == 1 else 's lie'} on no nucleus, to no effect.": astray,
        progress: not judges.can_teach(model.grades),
        "This is a projection: spots look more central than they are, and edt_p allows for the "
        "nuclei's thickness.": stages.surveyed.projected and stages.has_nuclei,
        f"Planes {planes[0]} to {planes[1] - 1} are taken for a thin section.": (
            stack and planes != (0, image.shape[0])
        ),
        image.doubt_about_planes(stages.settings.z_ratio): True,
    }
    return " ".join(text for text, applies in remarks.items() if applies and text)
