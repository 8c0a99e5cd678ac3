#!/bin/sh
# Makes the videos in this folder, which OpenCV cannot write. Frame N is a plain grey of 8 N + 16.
set -e
run() { ffmpeg -v error -y "$@"; }
frames="color=s=32x16:r=10:d=2,geq=lum=8*N+16:cb=128:cr=128"
bare="-bsf:v filter_units=remove_types=6" # without the encoder's long note
run -f lavfi -i "$frames" -c:v libx264 $bare -movflags faststart plain.mp4
run -i plain.mp4 -f lavfi -i anullsrc=r=8000:cl=mono:d=3 -c:v copy -c:a flac sound.mkv
run -ss 0.5 -i plain.mp4 -c copy trimmed.mp4
run -i plain.mp4 -vf "select='lt(n,4)+gt(n,9)'" -vsync vfr -c:v libx264 $bare variable.mkv
run -i plain.mp4 -c:v libvpx -f webm - >streamed.webm
run -i plain.mp4 -c:v libx264 -g 1 $bare plain.ts
run -i plain.mp4 -c:v libaom-av1 av1.mp4
run -i av1.mp4 -c copy av1.mkv
