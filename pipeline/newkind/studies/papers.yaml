# Means quoted from the two papers, by preset and study: accuracy after each session from k-PPCAs
# (Tables 1 to 7), and ACC, NMI and purity, or ACC alone, from IICMVNCD (Tables 2 and 3).

cub200:
  sessions:
    kppca, RN18: [76.72, 73.87, 70.90, 66.90, 65.28, 63.16, 62.17, 61.12, 59.38, 59.42, 58.96]
    kppca, CLIP-RN50x4: [81.46, 78.84, 76.87, 73.09, 71.90, 70.02, 69.24, 67.93, 66.25, 66.18, 66.06]
    kppca, CLIP-ViT-B/32: [75.89, 73.01, 70.74, 67.02, 65.43, 63.29, 62.14, 60.94, 59.23, 59.56, 59.18]
    kppca, CLIP-ViT-L/14: [86.47, 84.30, 83.06, 79.98, 79.60, 78.17, 77.89, 77.44, 76.51, 76.84, 76.78]
cifar100:
  sessions:
    kppca, RN18: [69.87, 68.83, 67.83, 65.39, 65.05, 63.73, 63.74, 62.88, 61.40]
    kppca, CLIP-RN50x4: [73.06, 71.54, 70.30, 68.23, 67.41, 66.99, 67.18, 66.81, 66.15]
    kppca, CLIP-ViT-B/32: [75.02, 72.88, 72.27, 70.24, 69.59, 68.96, 68.92, 68.37, 67.16]
    kppca, CLIP-ViT-L/14: [85.43, 84.12, 83.56, 82.01, 81.89, 81.82, 81.68, 81.62, 80.83]
mini-imagenet:
  sessions:
    kppca, RN18: [71.50, 67.02, 63.64, 61.14, 58.94, 56.66, 54.42, 53.16, 52.17]
    kppca, CLIP-RN50: [76.82, 76.17, 75.06, 75.03, 75.01, 74.61, 73.75, 73.97, 74.19]
    kppca, CLIP-RN50x4: [81.57, 81.28, 80.12, 79.98, 79.97, 79.44, 78.60, 78.92, 79.02]
    kppca, CLIP-ViT-B/32: [83.51, 82.99, 81.97, 81.51, 81.63, 81.20, 80.39, 80.62, 80.68]
    kppca, CLIP-ViT-L/14: [91.05, 90.86, 89.78, 89.84, 89.88, 89.44, 88.72, 88.85, 88.91]
  components:
    q = 0: [62.46, 62.95, 61.96, 62.22, 62.49, 62.34, 61.84, 62.15, 62.37]
    q = 5: [73.19, 73.47, 72.82, 73.05, 73.44, 73.30, 72.91, 73.39, 73.92]
    q = 10: [73.96, 74.28, 73.68, 73.93, 74.32, 74.12, 73.63, 74.22, 74.69]
    q = 20: [74.00, 74.24, 73.44, 73.71, 74.20, 73.87, 73.27, 73.89, 74.42]
    q = 30: [73.92, 74.12, 73.22, 73.53, 74.05, 73.60, 72.96, 73.58, 74.11]
    q = 50: [73.87, 74.07, 73.10, 72.97, 73.45, 72.87, 72.04, 72.76, 73.31]
    full covariance: [62.46, 62.95, 61.96, 62.24, 62.51, 62.34, 61.85, 62.15, 62.51]
  base:
    5-shot base: [73.99, 74.33, 73.69, 73.96, 74.34, 74.15, 73.68, 74.27, 74.76]
    full base: [81.57, 81.28, 80.12, 79.98, 79.97, 79.44, 78.60, 78.92, 79.02]
  tau:
    tau = 0: [73.02, 73.17, 72.32, 72.55, 73.00, 72.75, 72.22, 72.74, 73.23]
    tau = 1: [73.74, 74.03, 73.37, 73.60, 73.99, 73.79, 73.33, 73.83, 74.35]
    tau = 1.64: [73.97, 74.29, 73.66, 73.91, 74.30, 74.12, 73.66, 74.21, 74.73]
    tau = 1.96: [73.99, 74.33, 73.69, 73.96, 74.34, 74.15, 73.68, 74.27, 74.76]
    tau = 2.56: [73.96, 74.28, 73.68, 73.93, 74.32, 74.12, 73.63, 74.22, 74.69]
    no filter: [73.97, 74.31, 73.70, 73.97, 74.33, 74.14, 73.67, 74.25, 74.72]
imagenet:
  sessions:
    kppca, CLIP-RN50x4: [57.05, 59.27, 59.44, 59.05, 58.10, 58.44]
  kmeans:
    k-means: [53.68, 54.99, 54.03, 52.81, 51.49, 51.93]
    kppca: [57.05, 59.27, 59.44, 59.05, 58.10, 58.44]
uci-digit:
  discovery:
    iicmvncd: [95.30, 86.59, 95.30]
  ablation:
    without both: [93.60]
    without alpha: [95.20]
    without the labelled set: [93.80]
    whole method: [95.30]
cora:
  discovery:
    iicmvncd: [76.36, 44.59, 76.36]
  ablation:
    without both: [42.33]
    without alpha: [56.66]
    without the labelled set: [42.20]
    whole method: [76.36]
wikipedia:
  discovery:
    iicmvncd: [65.42, 66.44, 75.47]
  ablation:
    without both: [30.77]
    without alpha: [35.44]
    without the labelled set: [64.35]
    whole method: [65.42]
ccv:
  discovery:
    iicmvncd: [34.20, 19.24, 39.95]
  ablation:
    without both: [31.20]
    without alpha: [33.41]
    without the labelled set: [32.78]
    whole method: [34.20]
brca:
  discovery:
    iicmvncd: [98.79, 90.45, 98.79]
  ablation:
    without both: [52.73]
    without alpha: [58.79]
    without the labelled set: [58.79]
    whole method: [98.79]
kipan:
  discovery:
    iicmvncd: [92.51, 62.02, 92.51]
  ablation:
    without both: [89.86]
    without alpha: [90.06]
    without the labelled set: [90.95]
    whole method: [92.51]
stl10:
  discovery:
    iicmvncd: [99.02, 96.22, 99.02]
  ablation:
    without both: [98.95]
    without alpha: [99.02]
    without the labelled set: [98.95]
    whole method: [99.02]
ytb10:
  discovery:
    iicmvncd: [94.55, 86.85, 94.55]
  ablation:
    without both: [79.08]
    without alpha: [94.32]
    without the labelled set: [79.08]
    whole method: [94.55]
