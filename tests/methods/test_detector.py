from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

import cellwright
from cellwright import InputError, UsageError, samples
from cellwright.algorithms.colocalisation import overlap_coefficient
from cellwright.core.context import Context
from cellwright.methods.detector import inference, losses, networks
from cellwright.methods.detector.crops import Batch, Cropper
from cellwright.methods.detector.field import prepare
from cellwright.methods.detector.lessons import lesson_of
from cellwright.methods.detector.model import Design, Plan

PAPER = Plan("resnet18", 16, 60, published=True, overlap=True)


def test_centreness_and_the_ranking_score():
    sides = torch.tensor([[2.0, 2, 2, 2], [1, 2, 3, 2]])
    assert losses.centreness(sides).tolist() == pytest.approx([1, (1 / 3) ** 0.5])
    assert inference.ranking_score(0.8, 0.9, 0.6) == pytest.approx(0.8)
    assert inference.ranking_score(0.8, 0.9, None) == pytest.approx(0.72)


def test_the_overlap_that_is_learnt_is_that_which_is_measured():
    signal = torch.randn(1, 3, 40, 40, generator=torch.Generator().manual_seed(0)) + 1
    box = signal[0, :, 8:19, 20:31].clamp(min=0).flatten(1).numpy()
    learnt = losses.box_overlaps(signal, torch.tensor([[[13.0, 25]]]), 10)
    assert learnt.item() == pytest.approx(overlap_coefficient(box), rel=1e-4)


def test_answers_that_fit_the_targets_decode_to_the_clicked_box():
    design, strides = Design(PAPER, "", 2, False, False, ("A",)), networks.Pyramid.strides
    one = torch.ones(1, 1)
    batch = Batch(
        torch.ones(1, 2, 128, 128),
        one[..., None].expand(1, 128, 128) > 0,
        torch.tensor([[[61.0, 70]]]),
        0 * one,
        one[None],
    )
    answers = [torch.zeros(1, 7, 128 // s, 128 // s, requires_grad=True) for s in strides]
    targets, optimiser = losses.targets_of(batch, strides, design), torch.optim.Adam(answers, 0.1)
    for step in range(300):
        optimiser.param_groups[0]["lr"] = 0.15 * 0.985**step
        optimiser.zero_grad()
        losses.fcos_loss(answers, targets).backward()
        optimiser.step()
    levels = [each[0].detach() for each in answers]
    seen = inference._read(levels, strides, PAPER, (0, (0, 128), (0, 128)), 0)
    best = seen.only(seen.scores > 0.5)
    assert best.places == pytest.approx(np.array([[0, 61, 70]]), abs=0.3)
    assert best.sizes == pytest.approx(60, abs=0.5)


def test_crops_keep_their_clicks_on_the_cells():
    y, x = np.indices((200, 260))
    places = np.array([[20.3, 31.0], [120, 200.6], [170, 90]])
    light = sum(1000 * np.exp(-((y - a) ** 2 + (x - b) ** 2) / 18) for a, b in places)
    field = prepare((light,), diameter=16, steps=(1, 1), cell=10, bright_field=False)
    lesson = lesson_of(field, places, np.ones((3, 1), bool), [], whole=True)
    design = Design(Plan(), "", 1, False, False, ("A",))
    batch = Cropper([lesson], design, holding_back=False, overlays=False).draw(
        64, np.random.default_rng(0)
    )
    misses = []
    for signal, place in zip(batch.signal[:, 0].numpy(), batch.places[:, 0].numpy(), strict=True):
        if 8 < place.min() < place.max() < 40:
            weights = (signal - signal.max() / 3).clip(0)
            misses.append(
                np.abs((np.indices(signal.shape) * weights).sum((1, 2)) / weights.sum() - place)
            )
    assert len(misses) > 20
    assert np.median(misses) < 0.08


def test_tiles_give_the_detections_of_the_whole(trained):
    detector, image = trained.model.detector, samples.neurons(5, (333, 410)).image()
    field = prepare(tuple(image.pixels), diameter=16, steps=(1, 1), cell=10, bright_field=False)
    network, design = networks.restore(detector).eval(), detector.design
    whole, tiled = (inference.sight(field, network, design, Context(), tile=n) for n in (999, 50))
    tables = [np.column_stack([s.outputs, s.places, s.scores]).round(3) for s in (whole, tiled)]
    assert len(tables[0]) > 80
    assert np.array(sorted(tables[1].tolist())) == pytest.approx(
        np.array(sorted(tables[0].tolist())), abs=2e-3
    )


@pytest.fixture(scope="module")
def small():
    specimen = samples.neurons(1, (160, 160), {"cFos": 1, "cFos+PV": 1})
    quick = {"diameter": "16px", "epochs": 1, "width": 16, "detail": 16, "algorithm": "published"}
    return lambda **more: cellwright.fit(
        "coloc", specimen.image(), points=specimen.cells, **quick | more
    )


@pytest.mark.parametrize(
    "name", ["resnet18.a1_in1k", pytest.param("resnet50.a1_in1k", marks=pytest.mark.slow)]
)
def test_a_backbone_by_name_trains_and_its_recipe_needs_no_download(
    small, name, tmp_path, monkeypatch
):
    try:
        recipe = small(backbone=name, output=tmp_path / "a.cellwright")
    except InputError as error:
        if "could not be loaded" not in str(error):
            raise
        pytest.skip("The model hub cannot be reached")
    design = recipe.model.detector.design
    assert (design.architecture, design.outputs) == (name[:8], ("cFos", "cFos+PV"))
    assert recipe.model.detector.record.losses[-1][1] < recipe.model.detector.record.losses[0][1]
    monkeypatch.setattr(timm.models._builder, "load_pretrained", None)
    image = samples.neurons(2, (96, 96)).image()
    tables = (
        cellwright.run(r, image, least_score=0.1).objects
        for r in (recipe, tmp_path / "a.cellwright")
    )
    assert next(tables).equals(next(tables))


def test_a_backbone_from_a_folder_with_and_without_the_branch(small, tmp_path):
    model = timm.create_model("test_resnet")
    timm.models._hub.save_for_hf(model, tmp_path, safe_serialization=True)
    with_it, without = (small(backbone=tmp_path, overlap=o).model.detector for o in ("yes", "no"))
    assert with_it.design.architecture == "test_resnet"
    assert with_it.weights["overlap.bias"] != 0
    assert without.weights["overlap.bias"] == 0


def test_backbones_that_cannot_be_had(small, monkeypatch, tmp_path):
    with pytest.raises(UsageError, match="neither a folder nor a model"):
        small(backbone="hf-hub:someone/something")
    with pytest.raises(InputError, match="holds no timm model"):
        small(backbone=tmp_path)

    def offline(*_args, **_options):
        raise OSError("no route to host")

    monkeypatch.setattr(timm.models._builder, "load_pretrained", offline)
    with pytest.raises(InputError, match=r"could not be loaded \(no route to host\)"):
        small()


def test_damaged_weights_are_refused(trained):
    detector = replace(trained.model.detector, weights={})
    with pytest.raises(InputError, match="damaged"):
        networks.restore(detector)
