"""Devices and statistics."""

from dataclasses import dataclass
from typing import Any

from ceria import _core, _drivers
from ceria._choices import Api, DeviceType


@dataclass(frozen=True, repr=False)
class DeviceInfo:
    """One device as one API sees it. A card that both APIs reach appears twice, with one `uuid`.

    `id`, such as "cuda:0", is its name in `devices=` and `on=`. Memory is counted in bytes.
    """

    id: str
    api: Api
    index: int
    name: str
    vendor: str
    platform: str
    type: DeviceType
    version: str
    driver_version: str
    uuid: str
    pci_address: str
    uses_host_memory: bool
    memory: int
    max_allocation: int
    local_memory: int
    constant_memory: int
    compute_units: int
    max_group_size: int
    max_group_extent: tuple[int, int, int]
    doubles: bool

    def __repr__(self) -> str:
        return f"<ceria.DeviceInfo {self.id}: {self.name}, {self.type}, {self.memory >> 20} MiB>"


@dataclass(frozen=True)
class Counters:
    """What has happened since a manager started. Each piece of a split task counts as a task.

    `device_memory` and `stage_memory` are the bytes that are held now.
    """

    cpu_tasks: int
    device_tasks: int
    bytes_uploaded: int
    bytes_downloaded: int
    evictions: int
    programs_compiled: int
    programs_loaded: int
    device_memory: int
    stage_memory: int


@dataclass(frozen=True)
class DeviceStats(Counters):
    """The counters of one device. It is `lost` if it has faulted."""

    id: str
    name: str
    lost: bool


@dataclass(frozen=True)
class Stats(Counters):
    """The totals, and the same for each of `TaskManager.devices()`."""

    devices: list[DeviceStats]


def device_from(fields: dict[str, Any]) -> DeviceInfo:
    fields.update(api=Api(fields["api"]), type=DeviceType(fields["type"]))
    return DeviceInfo(**fields)


def devices() -> list[DeviceInfo]:
    """Every device on the machine, OpenCL first. This loads their drivers."""
    _drivers.claim()
    return [device_from(fields) for fields in _core.devices()]


def usable_cores() -> int:
    """The cores that the affinity mask and the cgroup quota allow: the default `cpu_workers`."""
    return _core.usable_cores()
