"""Reading what users bring: folders of images, label files and tables of views."""
