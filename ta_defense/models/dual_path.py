"""These are the layers of DPM-Net (Xue et al., ICASSP 2023).

docs/methods/dpm.md says how we read the paper where it is unclear.

`anchors` (batch, positions, width) is the paper's V. `tokens` (batch, length, width) is its P or
Q, and `mask` (batch, length) is False on their padding.
"""

import torch
from torch import Tensor, nn


class _Attention(nn.Module):
    def scores(self, anchors: Tensor, tokens: Tensor) -> Tensor:
        raise NotImplementedError

    def weights(self, anchors: Tensor, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.scores(anchors, tokens).masked_fill(~mask[:, None], -torch.inf).softmax(-1)

    def forward(self, anchors: Tensor, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.weights(anchors, tokens, mask) @ tokens


class DotAttention(_Attention):
    """This attention measures affinity (equation 1).

    Token j scores v_t . token_j / sqrt(width).
    """

    def scores(self, anchors: Tensor, tokens: Tensor) -> Tensor:
        return anchors @ tokens.transpose(-1, -2) / tokens.shape[-1] ** 0.5


class SubtractAttention(_Attention):
    """This attention measures difference (equation 2).

    Token j scores w . tanh(W (token_j - v_t)).
    """

    def __init__(self, width: int, narrow_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, narrow_width, bias=False)
        self.score = nn.Linear(narrow_width, 1, bias=False)

    def scores(self, anchors: Tensor, tokens: Tensor) -> Tensor:
        # W is linear, so every pair of positions is subtracted only after it, in the narrow width.
        differences = self.project(tokens)[:, None] - self.project(anchors)[:, :, None]
        return self.score(differences.tanh())[..., 0]


class InternalAggregation(nn.Module):
    """This layer fuses what one path attended to with the anchor (equation 3).

    It computes h = tanh(W (g x) + b), where x = [attended; v_t] and g = sigmoid(W_g x).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * width, 1, bias=False)
        self.mix = nn.Linear(2 * width, width)

    def forward(self, attended: Tensor, anchors: Tensor) -> Tensor:
        x = torch.cat([attended, anchors], dim=-1)
        return self.mix(self.gate(x).sigmoid() * x).tanh()


class ExternalAggregation(nn.Module):
    """This layer mixes the outputs h of the paths (equation 4).

    Their weights are a softmax, over the paths, of u . tanh(W1 h + W2 v_t).
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_path = nn.Linear(width, width, bias=False)
        self.from_anchor = nn.Linear(width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, paths: Tensor, anchors: Tensor) -> Tensor:
        """Mix `paths`, whose shape is (paths, batch, positions, width)."""
        scores = self.score((self.from_path(paths) + self.from_anchor(anchors)).tanh())
        return (scores.softmax(0) * paths).sum(0)


class DualPath(nn.Module):
    """This layer joins both attentions and both aggregations.

    Turning a flag off gives one of the paper's ablations.
    """

    def __init__(
        self,
        width: int,
        *,
        subtract_width: int,
        dot_attention: bool,
        subtract_attention: bool,
        internal_fusion: bool,
        external_fusion: bool,
    ) -> None:
        super().__init__()
        self.attention = nn.ModuleDict()
        if dot_attention:
            self.attention["dot"] = DotAttention()
        if subtract_attention:
            self.attention["subtract"] = SubtractAttention(width, subtract_width)
        self.internal = nn.ModuleDict(
            {path: InternalAggregation(width) for path in self.attention if internal_fusion}
        )
        two_paths = len(self.attention) == 2
        self.external = ExternalAggregation(width) if external_fusion and two_paths else None

    def forward(self, anchors: Tensor, **read: tuple[Tensor, Tensor]) -> Tensor:
        """Return the paper's X. `dot` and `subtract` give the tokens and mask of each path."""
        paths = []
        for name, attention in self.attention.items():
            attended = attention(anchors, *read[name])
            paths.append(self.internal[name](attended, anchors) if self.internal else attended)
        if not paths:
            return anchors
        stacked = torch.stack(paths)
        return self.external(stacked, anchors) if self.external else stacked.mean(0)
