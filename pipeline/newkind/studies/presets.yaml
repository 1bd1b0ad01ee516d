# What `newkind preset NAME` writes into params.yaml.
# A preset without `views` takes them from its table; one without `protocol` knows the first half
# of the classes, rounded down, and discovers the rest.

digits:
  data: data/datasets/digits
  views: [clip-vit-b32, resnet18]
  protocol: {base_classes: 3, steps: 2, ways: 2, shots: 5, novel_classes: 3, seed: 0}
cifar100:
  data: data/datasets/cifar100/images
  labels: data/datasets/cifar100/labels.csv
  views: [clip-vit-b32, resnet18]
  protocol: {base_classes: 60, steps: 8, ways: 5, shots: 5, seed: 0}
mini-imagenet:
  data: data/raw/miniimagenet/images
  labels: data/datasets/mini-imagenet/labels.csv
  views: [clip-vit-b32] # ImageNet weights have seen the test classes
  protocol: {base_classes: 60, steps: 8, ways: 5, shots: 5, seed: 0}
cub200:
  data: data/datasets/cub200/CUB_200_2011/images
  labels: data/datasets/cub200/labels.csv
  views: [clip-vit-b32, resnet18]
  protocol: {base_classes: 100, steps: 10, ways: 10, shots: 5, seed: 0}
imagenet:
  data: data/raw/imagenet
  labels: data/datasets/imagenet/labels.csv
  views: [clip-rn50x4]
  protocol: {base_classes: 500, base_shots: 2, steps: 5, ways: 100, shots: 2, seed: 0}

uci-digit: {data: data/raw/uci-digit.mat}
cora: {data: data/raw/Cora.mat}
wikipedia: {data: data/raw/Wikipedia.mat}
ccv: {data: data/raw/CCV.mat}
prokaryotic: {data: data/raw/Prokaryotic.mat}
bbcsport: {data: data/raw/BBCSport.mat}
100leaves: {data: data/raw/100Leaves.mat}
landuse21: {data: data/raw/LandUse_21.mat}
brca: {data: data/raw/BRCA.mat}
kipan: {data: data/raw/KIPAN.mat}
stl10: {data: data/raw/STL10.mat}
ytb10: {data: data/raw/YTB10.mat}
