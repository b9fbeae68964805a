"""A control for each setting, made from the method's settings model."""

from collections.abc import Mapping, Sequence
from typing import Any

from qtpy.QtCore import QObject, QSignalBlocker, Signal
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QPushButton,
    QWidget,
)

from cellwright.core.image import Image, Reading
from cellwright.core.settings import Settings
from cellwright.core.units import Length, PixelSize

Options = Sequence[tuple[str, Any]]


class Choice(QComboBox):
    """A list of titled values. `edited` is sent when the choice changes, but not by `offer`."""

    edited = Signal()

    def __init__(self, options: Options = ()) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.currentIndexChanged.connect(lambda _index: self.edited.emit())
        self.offer(options)

    def offer(self, options: Options) -> None:
        """Replace the options, keeping the choice if it is still among them."""
        chosen, titles = self.value(), [title for title, _ in options]
        self._values = [value for _, value in options]
        if titles != [self.itemText(index) for index in range(self.count())]:
            with QSignalBlocker(self):
                self.clear()
                self.addItems(titles)
        self.set_value(chosen)

    def value(self) -> Any:
        """Return the chosen value."""
        return self._values[self.currentIndex()] if self._values else None

    def values(self) -> list[Any]:
        """Return all that is offered."""
        return list(self._values)

    def set_value(self, value: Any) -> None:
        """Choose a value, or the first one if it is not offered."""
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value) if value in self._values else 0)


class _Text(QLineEdit):
    """Numbers are typed as text: Qt's number boxes read 0.25 as 25 in a German locale."""

    edited = Signal()

    def __init__(self, *, one_number: bool, sizes: bool) -> None:
        super().__init__()
        self._one_number, self._sizes = one_number, sizes
        self.editingFinished.connect(self.edited)

    def value(self) -> str:
        text: str = self.text()
        one_length = self._sizes and text.count(",") == 1 and "." not in text
        return text.replace(",", ".") if self._one_number or one_length else text

    def set_value(self, value: object) -> None:
        if isinstance(value, tuple):
            value = ",".join(value)
        self.setText(
            "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
        )


class _Channels(QWidget):
    """A picker for each place in a list of channels."""

    edited = Signal()

    def __init__(self, slots: Sequence[str]) -> None:
        super().__init__()
        self._pickers, self._chosen = [Choice() for _ in slots], None
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for picker in self._pickers:
            row.addWidget(picker)
            picker.edited.connect(self._adopt)

    def offer(self, names: Sequence[str]) -> None:
        for place, picker in enumerate(self._pickers):
            picker.offer([(name, str(index)) for index, name in enumerate(names)])
            picker.set_value(self._chosen[place] if self._chosen else str(place % len(names)))

    def value(self) -> Any:
        return self._chosen

    def set_value(self, value: Any) -> None:
        self._chosen = value

    def _adopt(self) -> None:
        self.set_value(tuple(picker.value() for picker in self._pickers))
        self.edited.emit()


class _SomeChannels(QPushButton):
    """A list of channels to tick."""

    edited = Signal()

    def __init__(self, unset: str) -> None:
        super().__init__()
        self._unset = unset
        self._names: Sequence[str] = ()
        self._chosen: tuple[str, ...] | None = None
        self.setMenu(QMenu(self))
        self.menu().triggered.connect(self._adopt)

    def offer(self, names: Sequence[str]) -> None:
        if names != self._names:
            self._names = names
            self.menu().clear()
            for name in names:
                self.menu().addAction(name.replace("&", "&&")).setCheckable(True)
            self.set_value(self._chosen)

    def value(self) -> Any:
        return self._chosen

    def set_value(self, value: Any) -> None:
        self._chosen, titles = value, {str(n): name for n, name in enumerate(self._names)}
        chosen = [titles.get(each, each) for each in value or ()]
        for name, action in zip(self._names, self.menu().actions(), strict=True):
            action.setChecked(name in chosen)
        self.setText(", ".join(chosen).replace("&", "&&")[:40] or self._unset)

    def _adopt(self, _action: Any) -> None:
        ticked = (str(n) for n, action in enumerate(self.menu().actions()) if action.isChecked())
        self.set_value(tuple(ticked) or None)
        self.edited.emit()


class _Channel(Choice):
    """A picker of one channel. One that a recipe names stays chosen, even if the image lacks it."""

    def __init__(self, unset: str, choices: Mapping[str, str]) -> None:
        super().__init__()
        self._unset, self._choices = unset, [(title, value) for value, title in choices.items()]
        self._names: Sequence[str] = ()

    def offer_names(self, names: Sequence[str], chosen: str | None) -> None:
        self._names, options = names, [(name, str(index)) for index, name in enumerate(names)]
        options += self._choices
        own = [] if chosen is None or chosen in dict(options).values() else [(chosen, chosen)]
        self.offer([(self._unset, None), *options, *own])
        super().set_value(chosen)

    def choose(self, chosen: str | None) -> None:
        self.offer_names(self._names, chosen)


class SettingsForm(QObject):
    """The controls, in one layout for each section of the widget."""

    edited = Signal()

    def __init__(self, model: type[Settings]) -> None:
        super().__init__()
        self._model = model
        self.sections = {name: QFormLayout() for name in ("input", "main", "advanced")}
        self.controls: dict[str, Any] = {name: self._control(name) for name in model.model_fields}
        self._kept: dict[str, Image] = {}
        self._layers: Options = ()
        self._before_sample: dict[str, object] = {}
        for name, control in self.controls.items():
            info = model.model_fields[name]
            label = QLabel(info.title)
            for part in (label, control):
                part.setToolTip(f"<p>{info.description}</p><p><i>{name}</i></p>")
            self.sections[model.role(name).section].addRow(label, control)
            control.edited.connect(self.edited)
        self.set_settings(model())
        self.offer_channels(())
        self.show_in_force({})

    def values(self) -> dict[str, Any]:
        """Return what the controls hold. For an image, that is a layer or a recipe's own copy."""
        return {name: control.value() for name, control in self.controls.items()}

    def reading(self) -> Reading:
        """Return the settings that decide which image a layer holds."""
        values = {name: self.controls[name].value() for name in ("axes", "channel_files")}
        return self._model().changed(values).reading()

    def set_value(self, name: str, value: object) -> None:
        """Change one setting, as the user would."""
        self.controls[name].set_value(value)
        self.edited.emit()

    def set_settings(self, settings: Settings) -> None:
        """Show settings, such as those of a recipe."""
        self._kept = {name: value for name, value in settings if isinstance(value, Image)}
        self._before_sample = {}
        self.offer_images(self._layers)
        for name, value in settings:
            control = self.controls[name]
            (control.choose if isinstance(control, _Channel) else control.set_value)(value)

    def suggest(self, values: Mapping[str, object]) -> None:
        """Apply the settings that suit an image, and take back those of the one before."""
        values = {name: value for name, value in values.items() if name in self.controls}
        for name, value in self._before_sample.items():
            self.controls[name].set_value(value)
        self._before_sample = {name: self.controls[name].value() for name in values}
        for name, value in values.items():
            self.controls[name].set_value(value)

    def show_in_force(self, texts: Mapping[str, str]) -> None:
        """Say in each text box what holds while it stays empty."""
        for name, control in self.controls.items():
            if isinstance(control, _Text):
                default = self._model.model_fields[name].default
                usual = self._model.role(name).unset if default is None else f"{default:g}"
                control.setPlaceholderText(texts.get(name, usual))

    def keep(self, name: str, image: Image) -> bool:
        """Hold on to the image of a chosen layer, in case that is closed; say if it is new."""
        new, self._kept[name] = self._kept.get(name) is not image, image
        return new

    def offer_images(self, layers: Options) -> None:
        """Update the layers that can be chosen for a setting such as the blank slide."""
        self._layers = layers
        for name in self._model.image_settings():
            control, kept = self.controls[name], self._kept.get(name)
            chosen, copies = control.value(), [(f"{kept.name} (copy)", kept)] if kept else []
            control.offer([(self._model.role(name).unset, None), *layers, *copies])
            if chosen is not None and control.value() is None:
                control.set_value(kept)

    def offer_channels(self, names: Sequence[str]) -> None:
        """Update the channel pickers; with no channels to choose from, hide them."""
        for name, control in self.controls.items():
            if isinstance(control, _Channels | _SomeChannels):
                self.sections[self._model.role(name).section].setRowVisible(control, bool(names))
                if names:
                    control.offer(names)
            elif isinstance(control, _Channel):
                control.offer_names(names, control.value())
                shown = bool(names or control.value() or self._model.role(name).choices)
                self.sections[self._model.role(name).section].setRowVisible(control, shown)

    def _control(self, name: str) -> Any:
        role, kind = self._model.role(name), self._model.value_type(name)
        if role.slots:
            if kind is str:
                return _Channel(role.unset, role.choices)
            return _Channels(role.slots) if role.slots[1:] else _SomeChannels(role.unset)
        if role.choices or kind is Image:
            unset = [(role.unset, None)] * (self._model.model_fields[name].default is None)
            return Choice([*unset, *((title, value) for value, title in role.choices.items())])
        return _Text(one_number=kind in {float, int, Length}, sizes=kind is PixelSize)
