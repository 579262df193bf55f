"""Turns a request into a plan, refusing what cannot work before any process starts."""

import os
from dataclasses import replace

from edge.capture.rig import Rig, camera_source, load_rig
from edge.client.endpoints import CONTROL, require_keys
from edge.errors import UsageError
from edge.live.options import RunOptions
from edge.live.plan import SUPERVISOR, Plan, processes
from edge.live.supervisor.control import check_recording_name
from edge.rows.writers import check_output
from edge.settings import Settings
from edge.support.files import refuse_unwritable
from edge.transport.links import private_endpoints


def check(options: RunOptions) -> None:
    require_keys(options.publish, "--publish", options.keys)
    require_keys(options.control or CONTROL, "--control", options.keys)
    if options.out:
        check_output(options.out, options.force, options.inputs)
    if options.record:
        check_recording_name(options.record)
        if os.path.lexists(options.record):
            raise UsageError(f"{options.record} exists, and a recording is never overwritten.")
        refuse_unwritable(options.record)


def make_plan(
    options: RunOptions, settings: Settings, rig: Rig | None = None, simulated: bool = False
) -> Plan:
    """A ready `rig` takes the place of the options' source."""
    check(options)
    source = "0" if options.source is None else options.source
    if rig:
        source = "simulated" if simulated else "rig"
    elif options.config:
        rig, source = load_rig(options.config), str(options.config)
    elif camera := camera_source(source):
        rig = Rig({"main": camera})
    else:
        return _plan_of_file(source, options, settings)
    if options.fast or options.fps or options.start is not None or options.end is not None:
        raise UsageError("--fast, --fps, --start and --end are for files. A camera keeps its own pace.")
    source = os.fsencode(source).decode(errors="backslashreplace")
    return Plan(settings, options, source, tuple(rig.cameras), rig.imu is not None, rig, simulated=simulated)


def _plan_of_file(source: str, options: RunOptions, settings: Settings) -> Plan:
    from edge.capture.files import open_input
    from edge.live.workers.source import find_source

    stream, simulated = open_input(find_source(source, options)), False
    if stream.origin:
        from edge.recording.reader import Recording

        simulated = Recording(source).header.simulated
    return Plan(settings, options, source, stream.cameras, stream.imu, None, stream.origin, simulated)


def with_links(plan: Plan, folder: str) -> Plan:
    links = private_endpoints(folder, ("control", "stream", SUPERVISOR, *processes(plan)))
    return replace(plan, folder=folder, control=links.pop("control"), stream=links.pop("stream"), links=links)
