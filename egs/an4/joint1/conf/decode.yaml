score:
  judge: openai/whisper-small
  dev_judge: openai/whisper-base
  judge_precision: auto  # bfloat16, where the processor has it
  # All of AN4's words but its letters and numbers.
  spelled_but: [
    and, apostrophe, area, code, enter, erase, go, half, help, "no", of, repeat, rubout, start, stop, "yes",
    january, february, march, april, may, june, july, august, september, october, november, december,
  ]
