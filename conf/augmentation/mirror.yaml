# For classes that have no left and right, such as those of UCF101 and HMDB51.
defaults:
  - standard

mirror: 0.5
