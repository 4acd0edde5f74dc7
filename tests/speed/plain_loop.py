"""The baseline: the authors' loop in float32 and NCHW, with per-image DataLoader transforms."""

import itertools
import math

import torch
from PIL import Image
from torchvision import transforms


class ImageDataset(torch.utils.data.Dataset):
    def __init__(self, pixels, labels, recipe=None):
        self.pixels, self.labels = pixels, labels
        operations = []
        if recipe and recipe.shift:
            operations.append(transforms.RandomCrop(pixels.shape[1], padding=recipe.shift))
        if recipe and recipe.mirror:
            operations.append(transforms.RandomHorizontalFlip())
        if recipe and recipe.warp:
            scale, angle = (1 - recipe.warp, 1 + recipe.warp), math.degrees(recipe.warp)
            operations.append(transforms.RandomApply([transforms.RandomAffine(angle, scale=scale)]))
        if recipe and recipe.color:
            operations.append(transforms.ColorJitter(recipe.color, recipe.color, recipe.color))
        operations.append(transforms.ToTensor())
        if recipe and recipe.cutout:
            area = (recipe.cutout / pixels.shape[1]) ** 2
            operations.append(transforms.RandomErasing(1, (area, area), (1, 1), value=0.5))
        self.transform = transforms.Compose(operations)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.pixels[index])), int(self.labels[index])


def create_loader(dataset, batch_size, device, **options):
    """Use the authors' four workers on a GPU. On a CPU they would compete with training."""
    if device.type == "cuda":
        options |= {"num_workers": 4, "multiprocessing_context": "fork", "pin_memory": True}
    return torch.utils.data.DataLoader(dataset, batch_size, **options)


def create_optimizer(learners, recipe):
    parameters = torch.nn.ParameterList(learners).parameters()
    options = {"lr": recipe.lr, "weight_decay": recipe.weight_decay}
    if recipe.optimizer == "adam":
        return torch.optim.Adam(parameters, betas=(recipe.momentum, 0.999), **options)
    return torch.optim.SGD(parameters, momentum=recipe.momentum, **options)


def iter_training_steps(model, stage, pixels, labels, device):
    """Train one stage, and yield after each step."""
    torch.backends.cudnn.benchmark = True
    model.to(device).train()
    for module in stage.frozen:
        module.eval()
    recipes = [update.recipe or stage.recipe for update in stage.updates]
    optimizers = {}
    for update, recipe in zip(stage.updates, recipes, strict=True):
        optimizers.setdefault(id(update.learners), create_optimizer(update.learners, recipe))
    dataset = ImageDataset(pixels, labels, stage.recipe)
    loader = create_loader(dataset, stage.recipe.batch, device, shuffle=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    step_count = stage.recipe.count_steps(len(labels))
    for step, (images, targets) in zip(range(step_count), batches, strict=False):
        images, targets = images.to(device), targets.to(device)
        for update, recipe in zip(stage.updates, recipes, strict=True):
            optimizer = optimizers[id(update.learners)]
            optimizer.param_groups[0]["lr"] = recipe.lr * recipe.get_lr_factor(step / step_count)
            optimizer.zero_grad()
            loss = update.loss(images, targets)
            loss.backward()
            optimizer.step()
            loss.item()
        yield


@torch.no_grad()
def compute_logits(model, pixels, device):
    model.to(device).eval()
    loader = create_loader(ImageDataset(pixels, [0] * len(pixels)), 128, device)
    logits = [model.outputs(images.to(device))["logits"].cpu() for images, _ in loader]
    return torch.cat(logits).numpy()
