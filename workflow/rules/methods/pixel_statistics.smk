use rule train as train_pixels with:
    output:
        model("pixels"),
    params:
        training="osrbench.methods.pixel_statistics:PixelStatistics",
        cost=0,


method(
    "pixels",
    training="pixels",
    scorer="class_gaussians",
    label="Pixel statistics",
    note="Pixel statistics is a control without a network. Where its AUROC is high, low-level cues "
    "identify the unknown images.",
    on_request=True,
)
