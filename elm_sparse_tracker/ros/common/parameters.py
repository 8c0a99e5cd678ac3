"""Declare settings as ROS parameters, and check every change before any of it is applied."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from elm_sparse_tracker.core.settings import Setting, Value, settings_of, suggestion
from elm_sparse_tracker.parameters.migration import CURRENT, migrate
from elm_sparse_tracker.parameters.reference import when_applied
from elm_sparse_tracker.parameters.tracker_node import as_text, belongs_to_rclpy
from elm_sparse_tracker.ros.common import rclpy_compat


class SettingsNode(Node):
    """A node whose parameters are settings.

    It overrides the setters instead of adding callbacks, because Humble has no callback that runs
    before the type check, where an integer can become a double, nor one that runs after a change.
    """

    stored_as = ''
    """The node's name in the migration, if a release has stored parameters for it."""
    settings: Any
    """The values in effect, as the dataclass that declares them."""
    _definitions: Mapping[str, Setting] = {}

    @functools.cached_property
    def _given(self) -> dict[str, Any]:
        given = rclpy_compat.parameter_overrides(self)
        values, warning = migrate(self.stored_as, given) if self.stored_as else (given, '')
        if warning:
            self.get_logger().warning(warning)
        return values

    def given(self, name: str, default: Value) -> Any:
        """Return what a parameter file or the command line gave for `name`, still unchecked."""
        value = self._given.get(name, default)
        return as_text(value) if isinstance(default, str) else value

    def declare_settings(
        self,
        group: type,
        more: Mapping[str, Setting] | None = None,
        on_refusal: Callable[[str], None] | None = None,
    ) -> None:
        """Declare a dataclass's settings, read-only unless they are live, and `more` of them.

        A bad value or a misspelt name raises ValueError. Given `on_refusal`, it is reported instead
        and the default stays. Our other nodes' names pass, since a file may be shared.
        """
        self._group, own = group, settings_of(group)
        self._definitions = definitions = {**own, **(more or {})}
        self.values = {name: definition.default for name, definition in definitions.items()}
        given = {name: self.given(name, default) for name, default in self.values.items()}
        try:
            self.values = self._checked(given)
        except ValueError:
            if on_refusal is None:
                raise
            self._take_valid(given, on_refusal)
        for name, definition in definitions.items():
            descriptor = describe(definition, fixed=name in own and not definition.live)
            self.declare_parameter(name, self.values[name], descriptor, ignore_override=True)
        self._check_names(on_refusal)
        self.apply_values()

    def check_values(self, values: Mapping[str, Value]) -> None:
        """Raise ValueError for values that are each in range but cannot go together."""
        self._snapshot(values)

    def apply_values(self) -> None:
        """Put `self.values` into effect."""
        self.settings = self._snapshot(self.values)

    def set_parameters(self, parameter_list: list[Parameter]) -> list[SetParametersResult]:
        return [self.set_parameters_atomically([parameter]) for parameter in parameter_list]

    def set_parameters_atomically(self, parameter_list: list[Parameter]) -> SetParametersResult:
        any_name = rclpy_compat.allows_undeclared_parameters(self)
        for parameter in parameter_list:
            if not (any_name or self.has_parameter(parameter.name)):
                return SetParametersResult(successful=False, reason=self._unknown(parameter.name))
        changes = {p.name: p.value for p in parameter_list if p.name in self._definitions}
        if not changes:
            return super().set_parameters_atomically(parameter_list)
        try:
            values = self._checked(changes)
        except (ValueError, ImportError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        result = super().set_parameters_atomically(
            [Parameter(p.name, value=values.get(p.name, p.value)) for p in parameter_list]
        )
        if result.successful:
            self.values = values
            self.apply_values()
        return result

    def _snapshot(self, values: Mapping[str, Value]) -> Any:
        return self._group(**{it.name: values[it.name] for it in dataclasses.fields(self._group)})

    def _checked(self, changes: Mapping[str, object]) -> dict[str, Value]:
        values = self.values | {
            name: self._definitions[name].check(value) for name, value in changes.items()
        }
        self.check_values(values)
        return values

    def _take_valid(self, given: Mapping[str, object], refuse: Callable[[str], None]) -> None:
        """Leave out the values that are out of range, and any that clash with the rest."""
        in_range = {}
        for name, value in given.items():
            try:
                in_range[name] = self._definitions[name].check(value)
            except ValueError as error:
                refuse(f'{error}; keeping {self.values[name]!r}')
        with contextlib.suppress(ValueError):
            self.values = self._checked(in_range)
        for last_round in (False, True):  # A value may fit only once a later one is in.
            for name, value in in_range.items():
                try:
                    if value != self.values[name]:
                        self.values = self._checked({name: value})
                except ValueError as error:
                    if last_round:
                        refuse(f'{error}; keeping {self.values[name]!r}')

    def _check_names(self, report: Callable[[str], None] | None) -> None:
        for name in self._given:
            known = (self._definitions, *CURRENT.values())
            if belongs_to_rclpy(name) or any(name in names for names in known):
                continue
            if report is None and self._is_misspelt(name):
                raise ValueError(self._unknown(name))
            (report or self.get_logger().warning)(f'ignoring the {self._unknown(name)}')

    def _is_misspelt(self, name: str) -> bool:
        """Tell a typo from a parameter for another node, which `/**` passes to every node."""
        name = name.lower().rpartition('.')[2]
        first_words = {known.partition('_')[0] for known in self._definitions}
        return name.partition('_')[0] in first_words or bool(suggestion(name, self._definitions))

    def _unknown(self, name: str) -> str:
        return f'unknown parameter {name!r}{suggestion(name, self._definitions)}'


def describe(definition: Setting, fixed: bool) -> ParameterDescriptor:
    """Return the descriptor that `ros2 param describe` and rqt_reconfigure show."""
    descriptor = ParameterDescriptor(
        description=f'{definition.description} Applies {when_applied(definition, fixed)}.',
        additional_constraints=definition.allowed,
        read_only=fixed,
    )
    if definition.low is not None and definition.high is not None:
        kind = definition.kind
        bounds = {'from_value': kind(definition.low), 'to_value': kind(definition.high)}
        if kind is int:
            descriptor.integer_range = [IntegerRange(**bounds, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(**bounds)]
    return descriptor
