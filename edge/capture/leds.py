"""The helmet's LEDs, switched by one GPIO pin."""

import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager

from edge.capture.rig import LedSettings

# A whole number of pulses in a frame at 25, 30, 50 and 60 fps, so that dimming does not flicker in the video.
_PWM_HERTZ = 3000


@contextmanager
def lit(settings: LedSettings) -> Iterator[str | None]:
    """Keep the LEDs on for the block. Without GPIO the block still runs, and is given the reason."""
    try:
        from gpiozero import PWMLED

        # It warns of each GPIO library that it tries. And importing lgpio moves the working folder to LG_WD,
        # where a relative --record or --out must not end up.
        with warnings.catch_warnings(action="ignore"), chdir("."):
            leds = PWMLED(settings.pin, initial_value=settings.brightness, frequency=_PWM_HERTZ)
    except ImportError as error:
        problem = f"GPIO is not available ({error}). On a Pi, deploy/install.sh sets up gpiozero and lgpio."
    except Exception as error:  # gpiozero passes on the errors of whichever library it chose
        problem = f"GPIO {settings.pin} cannot be used ({error}). Free the pin, and join the group gpio."
    else:
        with leds:
            try:
                yield None
            finally:
                leds.off()
        return
    yield f"The LEDs stay off: {problem}"
