source: timm/resnet18.a1_in1k
size: 224
