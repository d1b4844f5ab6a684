"""Transcodes a video without changing its frames."""

from av.video.frame import PictureType

from harmonize.media.video import Video, transcode_video


def transcode_clip(source, suffix=None, quality=None):
    def pass_frames(frames):
        for frame in frames:
            frame.pict_type = PictureType.NONE
            yield frame

    target = source.with_stem("transcoded").with_suffix(suffix or source.suffix)
    return target, transcode_video(Video.from_path(source), target, pass_frames, quality)
