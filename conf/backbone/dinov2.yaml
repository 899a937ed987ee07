source: facebook/dinov2-small
size: 224
