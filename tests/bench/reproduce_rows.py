"""The rows of `make reproduce`, and the paper's figures for them.

Each row starts from the options of the row that it builds on. Rows that add a stage keep the dense
CRF's sigmas and compatibility, so that their gain is the stage's and not that of a longer search.
"""

from dataclasses import dataclass, field, replace

NO_TRANSFER = {"transfer": False}
BEST_MATCH = {"transfer": True, "transfer_neighbours": 1}
BLEND = {"transfer": True}
SIGMAS = ("gaussian_sxy", "bilateral_sxy", "bilateral_srgb", "bilateral_shading")
WEIGHTS = ("gaussian_weight", "bilateral_weight")
GRID_IMAGES = 24  # of the validation images, for the slow solvers
QUICK_STRIDE = 15


@dataclass(frozen=True)
class Row:
    title: str
    parent: str | None = None  # the row whose tuned options it starts from
    options: dict = field(default_factory=dict)
    inherits: tuple = ()  # options that start at the model's values
    knobs: tuple = ()  # searched beside the kernels and the class bias
    fixed: tuple = ("iterations", "compatibility", *SIGMAS)
    evaluations: int = 14
    images: int = 100
    evidence: dict = field(default_factory=lambda: NO_TRANSFER)
    from_truth: bool = False
    same_label_pairs: bool = False  # refits the mixture as the paper does
    stride: int = 1  # between the test images that are scored


ROWS = {
    "unary": Row(
        "Unary alone",
        options={"iterations": 0, "levels": 1, "mixture": False},
        inherits=SIGMAS + WEIGHTS,
        evaluations=0,
    ),
    "bias": Row("Unary with its own class bias", "unary"),
    "expansion": Row(
        "α-expansion",
        "bias",
        {"solver": "expansion", "iterations": 5},
        fixed=("iterations", "class_bias"),
        evaluations=10,
        images=GRID_IMAGES,
    ),
    "potts": Row(
        "α-expansion with Pⁿ Potts",
        "expansion",
        {"superpixel_weight": 0.6},
        knobs=("superpixel_weight",),
        fixed=("iterations", "class_bias"),
        evaluations=10,
        images=GRID_IMAGES,
    ),
    "dense": Row(
        "Dense CRF",
        "bias",
        {"iterations": 5},
        fixed=("iterations", "compatibility"),
        evaluations=36,
    ),
    "compatibility": Row(
        "Dense CRF + learnt compatibility",
        "dense",
        fixed=("iterations", *SIGMAS, *WEIGHTS),
        evaluations=18,
    ),
    "hierarchy": Row("Dense CRF + hierarchy", "dense", {"levels": 2}),
    "same-label": Row(
        "Dense CRF + mixture of same-label pairs",
        "dense",
        {"mixture": True},
        inherits=("mixture_weight",),
        knobs=("mixture_weight",),
        same_label_pairs=True,
    ),
    "mixture": Row(
        "Dense CRF + mixture of all pairs",
        "dense",
        {"mixture": True},
        inherits=("mixture_weight",),
        knobs=("mixture_weight",),
    ),
    "truth": Row("Dense CRF, started from the truth", "dense", evaluations=0, from_truth=True),
    "match": Row(
        "Hierarchy + transfer from the best match",
        "hierarchy",
        inherits=("transfer_weight",),
        knobs=("transfer_weight",),
        evidence=BEST_MATCH,
    ),
    "blend": Row(
        "Hierarchy + transfer from the blend",
        "hierarchy",
        inherits=("transfer_weight",),
        knobs=("transfer_weight",),
        evidence=BLEND,
    ),
    "everything": Row(
        "Everything",
        "blend",
        {"mixture": True},
        inherits=("mixture_weight",),
        knobs=("mixture_weight", "transfer_weight"),
        evidence=BLEND,
    ),
    "model": Row("Everything, as `seg train` tuned it", evaluations=0, evidence=BLEND),
}
PROBE = "truth"


def quick_rows():
    """Short searches, and the slow solvers on a sample of the test images, beside a baseline."""
    rows = {}
    for name, row in ROWS.items():
        if name == "expansion":
            rows["sample"] = Row(ROWS["bias"].title, "bias", evaluations=0, stride=QUICK_STRIDE)
        if name in ("expansion", "potts"):
            rows[name] = replace(row, evaluations=7, images=3, stride=QUICK_STRIDE)
        elif name != "model":
            rows[name] = replace(
                row, evaluations=row.evaluations * 3 // 4, images=min(row.images, 16)
            )
    return rows


# Seconds, overall, mean recall and mean IoU. The paper's "hierar" includes the best match's labels.
TABLE_1 = {
    "expansion": (0.96, 78.84, 58.64, 43.89),
    "potts": (1.6, 85.18, 60.06, 50.62),
    "dense": (0.2, 79.96, 59.29, 45.18),
    "match": (0.35, 85.31, 59.75, 50.56),
}
TABLE_2 = {
    "expansion": (3.0, 79.52, 36.08, 27.88),
    "dense": (0.67, 71.63, 34.53, 28.4),
    "same-label": (26.7, 80.23, 36.41, 28.73),
    "match": (0.90, 79.65, 41.84, 30.95),
    "everything": (26.7, 78.96, 44.05, 31.48),
}
