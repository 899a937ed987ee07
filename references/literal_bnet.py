"""BNet exactly as the LGSS paper words it, with every 512-channel activation in memory."""

import torch
from torch.nn import functional

from shotlab.nets.bnet import BNet


class LiteralBNet(BNet):
    def forward(self, shots):
        batch, width = len(shots), shots.shape[-1]
        fours = shots.unfold(1, 4, 1).transpose(-1, -2).reshape(-1, 1, 4, width)
        left = self.difference(fours[:, :, :2]).squeeze(2)
        right = self.difference(fours[:, :, 2:]).squeeze(2)
        parts = [functional.cosine_similarity(left, right, dim=2)]
        if self.relation is not None:
            parts.insert(0, self.relation(fours).squeeze(2).max(dim=1).values)
        return torch.cat(parts, dim=1).view(batch, -1, self.out_width)
