"""The pretrained models as plain functions: pictures (batch, height, width, 3) in, a tuple of tensors out.

torch runs these modules. For the default models, `export` has also traced them for ONNX Runtime.
"""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn
from torch.backends import cudnn
from torch.nn import functional

from .backbones import IMAGENET, Backbone, fold_batch_norms, inference, load_transformer, loading
from .batching import Job, Outputs, Pictures, Runner
from .devices import device_name
from .weights import BackboneSpec

LAYERS = 3  # the deepest maps, whose maxima describe a frame
REGION_SIDE = 0.6  # of the picture's
REGION_CORNERS = [(left, top) for top in (0, 1 - REGION_SIDE) for left in (0, 1 - REGION_SIDE)]
BATCH_SIZES: dict[Job, tuple[int, int]] = {  # on a CPU, and on a GPU
    "pooling": (24, 128),
    "maps": (24, 128),
    "detection": (1, 16),
    "attention": (1, 8),
    "regions": (4, 32),
    "siglip": (8, 64),
}
BATCHES_WORTH_A_PLAN = 32  # by then, torch's slower kernels have cost about as much as cuDNN's planning


def layer_maxima(maps: list[Tensor]) -> Tensor:
    """(batch, 2, width): the maps' maxima over the whole picture and its middle third, each layer at unit length."""
    layers = []
    for layer in maps[-LAYERS:]:
        columns = layer.amax(2).float()
        third = columns.shape[2] // 3
        maxima = torch.stack([columns.amax(2), columns[..., third : columns.shape[2] - third].amax(2)], dim=1)
        layers.append(functional.normalize(maxima.sign() * maxima.abs().sqrt(), dim=2))
    return torch.cat(layers, dim=2)


def _normalized(pictures: Tensor) -> Tensor:
    mean, spread = (torch.tensor(values, device=pictures.device) for values in IMAGENET.values())
    return ((pictures.float() / 255 - mean) / spread).permute(0, 3, 1, 2)


class Pooling(nn.Module):
    """A backbone's embedding (batch, width), which is the mean of its deepest map, and its `layer_maxima`."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.backbone = Backbone(BackboneSpec(source))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.backbone(pictures.permute(0, 3, 1, 2).float())
        return maps[-1].float().mean((2, 3)), layer_maxima(maps)


class Maps(Pooling):
    """A backbone's embedding, and its last map but one (batch, channels, rows, columns)."""

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.backbone.embed(pictures)


class Detection(nn.Module):
    """A DETR-style model's probabilities (batch, queries, classes), and its boxes' centres and sizes."""

    def __init__(self, source: str) -> None:
        from transformers import AutoModelForObjectDetection

        super().__init__()
        with loading(source) as folder:
            self.model = load_transformer(AutoModelForObjectDetection, folder)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(pixel_values=_normalized(pictures))
        return output.logits.float().softmax(-1), output.pred_boxes


class Attention(nn.Module):
    """(batch, tokens): where a vision transformer's class token looks in the last layer, over all heads."""

    def __init__(self, source: str) -> None:
        from transformers import AutoModel

        super().__init__()
        with loading(source) as folder:
            self.model = load_transformer(AutoModel, folder)
        self.model.set_attn_implementation("eager")  # the fused kernel returns no weights

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        output = self.model(_normalized(pictures), output_attentions=True)
        return (output.attentions[-1][:, :, 0].float().mean(1),)


class Regions(nn.Module):
    """(batch, regions, width): DINOv2's class token, and further ones that each see only a part of the picture.

    No other token sees the further ones, so the model runs as it was trained, and they cost next to nothing.
    """

    def __init__(self, source: str) -> None:
        from transformers import AutoModel

        super().__init__()
        with loading(source) as folder:
            self.model = load_transformer(AutoModel, folder)

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        tokens, further = self.model.embeddings(_normalized(pictures)), len(REGION_CORNERS)
        tokens = torch.cat([tokens[:, :1]] * further + [tokens], dim=1)
        bias = self._attention_mask(pictures).float() * -1e4
        for layer in self.model.encoder.layer:
            tokens = tokens + layer.layer_scale1(self._attend(layer.attention, layer.norm1(tokens), bias))
            tokens = tokens + layer.layer_scale2(layer.mlp(layer.norm2(tokens)))
        class_tokens = torch.cat([tokens[:, further : further + 1], tokens[:, :further]], dim=1)
        return (self.model.layernorm(class_tokens),)

    def _attention_mask(self, pictures: Tensor) -> Tensor:
        """(tokens, tokens): true where the row's token must not see the column's. The further ones come first."""
        patch_size = self.model.config.patch_size
        rows, columns = (torch.arange(side // patch_size) + 0.5 for side in pictures.shape[1:3])
        y, x = rows[:, None] / rows.shape[0], columns[None] / columns.shape[0]
        outside = [
            ((x < left) | (x > left + REGION_SIDE) | (y < top) | (y > top + REGION_SIDE)).flatten()
            for left, top in REGION_CORNERS
        ]
        further = len(outside)
        of_further = torch.cat([torch.eye(further, further + 1) == 0, torch.stack(outside)], dim=1)
        numbers = torch.arange(of_further.shape[1])
        of_others = (numbers < further).expand(of_further.shape[1] - further, -1)
        return torch.cat([of_further, of_others]).to(pictures.device)

    def _attend(self, attention: nn.Module, tokens: Tensor, bias: Tensor) -> Tensor:
        """Biased self-attention. Versions of transformers name its four layers differently, and not all take a mask."""
        *projections, output = (each for each in attention.modules() if isinstance(each, nn.Linear))
        heads = self.model.config.num_attention_heads
        shape = tokens.shape[0], tokens.shape[1], heads, self.model.config.hidden_size // heads
        query, key, value = (project(tokens).reshape(shape).transpose(1, 2) for project in projections)
        mixed = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        attended: Tensor = output(mixed.transpose(1, 2).flatten(2))
        return attended


class SiglipPictures(nn.Module):
    """(batch, width): pictures in the space that SigLIP's sentences share."""

    def __init__(self, source: str) -> None:
        from transformers import AutoModel

        super().__init__()
        with loading(source) as folder:
            self.model = load_transformer(AutoModel, folder).vision_model

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        return (self.model(pixel_values=pictures.permute(0, 3, 1, 2) / 127.5 - 1).pooler_output,)


class SiglipSentences(nn.Module):
    """Sentences as vectors (batch, width), and the scale and bias that make a logit of a cosine.

    It is given its tokens' rows of `words`, (batch, length, width). That table is most of the model, and a graph
    that held it would take seconds to load.
    """

    def __init__(self, source: str) -> None:
        from transformers import AutoModel

        super().__init__()
        with loading(source) as folder:
            model = load_transformer(AutoModel, folder)
            if not hasattr(model, "logit_bias"):
                raise ValueError("it is no SigLIP")
        self.model, self.log_scale, self.bias = model.text_model, model.logit_scale, model.logit_bias

    @property
    def words(self) -> Tensor:
        table: Tensor = self.model.embeddings.token_embedding.weight
        return table

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        placed = self.model.embeddings(inputs_embeds=words)
        last = self.model.encoder(inputs_embeds=placed).last_hidden_state[:, -1]
        return self.model.head(self.model.final_layer_norm(last)), self.log_scale.exp(), self.bias.clone()


NETWORKS: dict[Job, Callable[[str], nn.Module]] = {
    "pooling": Pooling,
    "maps": Maps,
    "detection": Detection,
    "attention": Attention,
    "regions": Regions,
    "siglip": SiglipPictures,
}


# cuDNN takes seconds to plan for a shape of batch, and does so again in each thread. So all models share one.
_gpu_thread = ThreadPoolExecutor(1)


class TorchRunner(Runner):
    """Runs a model in torch. Batches take turns, since each fills the GPU, or all cores."""

    def __init__(self, job: Job, source: str, device: str | None = None) -> None:
        self.device = torch.device(device or device_name())
        self.on_gpu = self.device.type == "cuda"
        self.batch_size, self.lock = BATCH_SIZES[job][self.on_gpu], Lock()
        self.shapes_met: Counter[tuple[int, ...]] = Counter()
        network = fold_batch_norms(NETWORKS[job](source).eval()).requires_grad_(False)
        self.network = network.to(self.device, memory_format=torch.channels_last)

    def run_batch(self, pictures: Pictures) -> Outputs:
        """The model's outputs for a batch. One that does not fit on the GPU is halved, and so are those after it."""
        if len(pictures) <= self.batch_size:
            try:
                if self.on_gpu:
                    return _gpu_thread.submit(self._compute_on_gpu, pictures).result()
                return self._compute(pictures)
            except torch.OutOfMemoryError:
                if len(pictures) == 1:
                    raise
                self.batch_size = len(pictures) // 2
        halves = map(self.run_batch, np.array_split(pictures, 2))
        return [np.concatenate(parts) for parts in zip(*halves, strict=True)]

    def _compute_on_gpu(self, pictures: Pictures) -> Outputs:
        """Run a batch. A rare shape, such as a video's last batch, goes to torch's own kernels, which need no plan."""
        self.shapes_met[pictures.shape] += 1
        allowed = cudnn.enabled
        cudnn.enabled = allowed and self.shapes_met[pictures.shape] > BATCHES_WORTH_A_PLAN
        try:
            return self._compute(pictures)
        finally:
            cudnn.enabled = allowed

    def _compute(self, pictures: Pictures) -> Outputs:
        with self.lock, inference(self.device):
            outputs = self.network(torch.from_numpy(pictures).to(self.device))
            return [output.float().cpu().numpy() for output in outputs]
