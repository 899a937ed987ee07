source: timm/vgg19.tv_in1k
size: 224
