"""Color transforms: functions of color alone."""
