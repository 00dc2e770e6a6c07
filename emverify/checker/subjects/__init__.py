"""Who answers: functions in this process, or a file in a child process."""
