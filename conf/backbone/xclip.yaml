source: microsoft/xclip-base-patch32
size: 224
