"""CellProfiler's IdentifyPrimaryObjects. Runs in its own environment."""

from cellprofiler_core import preferences
from serving import serve

preferences.set_headless()

from cellprofiler.modules.identifyprimaryobjects import IdentifyPrimaryObjects  # noqa: E402
from cellprofiler_core.image import Image, ImageSetList  # noqa: E402
from cellprofiler_core.measurement import Measurements  # noqa: E402
from cellprofiler_core.object import ObjectSet  # noqa: E402
from cellprofiler_core.pipeline import Pipeline  # noqa: E402
from cellprofiler_core.workspace import Workspace  # noqa: E402

MEASUREMENTS = Measurements()


def identify(image, *, diameter, method, scope, correction, log, smoothing, clumps, lines, apart):
    module = IdentifyPrimaryObjects()
    module.set_module_num(1)
    module.x_name.value, module.y_name.value = "DNA", "Nuclei"
    module.size_range.value = (max(round(0.4 * diameter), 2), round(4 * diameter))
    module.use_advanced.value, module.exclude_border_objects.value = True, False
    module.unclump_method.value, module.watershed_method.value = clumps, lines
    if apart:
        module.automatic_smoothing.value = module.automatic_suppression.value = False
        module.smoothing_filter_size.value = round(apart * diameter)
        module.maxima_suppression_size.value = apart * diameter
    threshold = module.threshold
    threshold.threshold_scope.value, threshold.log_transform.value = scope, log
    threshold.global_operation.value = threshold.local_operation.value = method
    threshold.adaptive_window_size.value = min(round(3 * diameter), min(image.shape) // 2)
    threshold.threshold_correction_factor.value = correction
    threshold.threshold_smoothing_scale.value = smoothing * diameter
    images, objects = ImageSetList(), ObjectSet()
    images.get_image_set(0).add("DNA", Image(image / image.max()))
    module.run(
        Workspace(Pipeline(), module, images.get_image_set(0), objects, MEASUREMENTS, images)
    )
    return objects.get_objects("Nuclei").segmented


serve(identify)
