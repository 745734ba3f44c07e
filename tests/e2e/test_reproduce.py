"""make reproduce, on generated scenes."""

import json
import shutil

import pytest

from tests.bench import reproduce, reproduce_rows


def test_rows_agree_with_seg_eval_and_resume(seg, model, scenes, unseen_scenes, tmp_path, capsys):
    for part, source in (("train", scenes), ("test", unseen_scenes)):
        (tmp_path / part).symlink_to(source.images)
        (tmp_path / f"{part}annot").symlink_to(source.labels)
    shutil.copy(model, tmp_path / "scenes-net.segm")
    data = reproduce.DataSet("scenes", "Scenes", tmp_path, scenes.classes, 200, "scene100")
    table = reproduce_rows.quick_rows() | {"model": reproduce_rows.ROWS["model"]}
    rows = reproduce.score_rows(data, "net", table, tmp_path)

    evaluate = "eval", "--model", model, "--images", unseen_scenes.images, "--json"
    expected = json.loads(seg(*evaluate, "--labels", unseen_scenes.labels).stdout)
    assert rows["model"]["test"][-1] == pytest.approx(expected["mean_iou"], abs=0.01)
    assert rows["unary"]["subset"] != rows["unary"]["test"]
    assert rows["sample"]["test"] == rows["bias"]["subset"]  # both are the first image alone
    assert rows["truth"]["options"] == rows["dense"]["options"]
    assert rows["potts"]["options"]["solver"] == "expansion"
    disputed, transfer, unaries = rows["blend"]["disputes"]
    assert 0 < transfer + unaries <= disputed
    assert rows["match"]["options"]["transfer_neighbours"] == 1

    saved = {name: row for name, row in rows.items() if name != "everything"}
    (tmp_path / "scenes-net.json").write_text(json.dumps(saved))
    resumed = reproduce.score_rows(data, "net", table, tmp_path)
    assert resumed.pop("everything")["test"] == rows["everything"]["test"]
    assert resumed == saved

    reproduce.print_table(data, "net", table, rows)
    assert capsys.readouterr().out.count("\n| ") == len(table) + 2
