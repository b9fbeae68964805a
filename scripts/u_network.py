"""The trainable twin of `cellwright.algorithms.network.evaluate`, in 2D and 3D."""

import torch
from safetensors.numpy import save_file
from torch import nn


class Network(nn.Module):
    def __init__(self, ndim, inputs, outputs, widths=(16, 32, 48), last_size=3):
        super().__init__()
        convolution, norm = getattr(nn, f"Conv{ndim}d"), getattr(nn, f"BatchNorm{ndim}d")
        (fine, middle, coarse), self.ndim = widths, ndim

        def layer(inputs, outputs, size=3, stride=1):
            weighted = convolution(inputs, outputs, size, stride, int(size > 1), bias=False)
            return nn.Sequential(weighted, norm(outputs), nn.ReLU(inplace=True))

        self.fine1, self.fine2 = layer(inputs, fine, 4, 2), layer(fine, fine)
        self.middle1, self.middle2 = layer(fine, middle, stride=2), layer(middle, middle)
        self.coarse1 = layer(middle, coarse, stride=2)
        self.coarse2, self.coarse3 = layer(coarse, coarse), layer(coarse, coarse)
        self.up_middle = convolution(coarse, 2**ndim * middle, 1)
        self.middle3 = layer(middle, middle)
        self.up_fine = convolution(middle, 2**ndim * fine, 1)
        self.fine3, self.fine4 = layer(fine, fine), layer(fine, fine, last_size)
        self.head = convolution(fine, 2**ndim * outputs, 1)
        self.layout = torch.channels_last if ndim == 2 else torch.channels_last_3d
        self.to(memory_format=self.layout)

    def forward(self, inputs):
        fine = self.fine2(self.fine1(inputs.contiguous(memory_format=self.layout)))
        middle = self.middle2(self.middle1(fine))
        coarse = self.coarse3(self.coarse2(self.coarse1(middle)))
        middle = self.middle3(middle + self.unfold(self.up_middle(coarse)))
        fine = self.fine4(self.fine3(fine + self.unfold(self.up_fine(middle))))
        return self.unfold(self.head(fine))

    def unfold(self, values):
        """Trade channels for resolution."""
        batch, _, *shape = values.shape
        blocks = values.movedim(1, -1).reshape(batch, *shape, *[2] * self.ndim, -1)
        order = [axis + half for axis in range(1, self.ndim + 1) for half in (0, self.ndim)]
        doubled = blocks.permute(0, *order, -1).reshape(batch, *(2 * n for n in shape), -1)
        return doubled.movedim(-1, 1)

    def learn(self, loss_of_a_batch, steps):
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 6e-3, total_steps=steps, pct_start=0.1
        )
        running = 0.0
        self.train()
        for index in range(1, steps + 1):
            loss = loss_of_a_batch()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            running += loss.item() / 500
            if index % 500 == 0:
                print(f"step {index} of {steps}: loss {running:.4f}", flush=True)
                running = 0.0
        self.eval()

    def export(self, path):
        """Fold the normalisations into the weights, and put the channels last."""
        arrays = {}
        for name, layer in self.named_children():
            normalised = isinstance(layer, nn.Sequential)
            fused = nn.utils.fuse_conv_bn_eval(*layer[:2]) if normalised else layer
            weight = fused.weight.detach().permute(*range(2, self.ndim + 2), 1, 0)
            arrays[f"{name}.weight"] = weight.contiguous().half().numpy()
            arrays[f"{name}.bias"] = fused.bias.detach().half().numpy()
        save_file(arrays, path)
