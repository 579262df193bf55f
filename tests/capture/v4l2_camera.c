/* The kernel's side of a UVC camera, preloaded into a process so that OpenCV's real V4L2 code runs.
 * The device node is a named pipe. A frame in it is its length and its time in microseconds, then its bytes.
 * With RAW_ONLY set, the camera has no MJPEG. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFERS = 4, LENGTH = 1 << 22 };
static struct v4l2_pix_format format = {.width = 640, .height = 480, .pixelformat = V4L2_PIX_FMT_YUYV};
static char *memory[BUFFERS];
static int queued[BUFFERS];

static int fail(int code) { errno = code; return -1; }

static int dequeue(int fd, struct v4l2_buffer *buffer) {
    struct pollfd pipe = {fd, POLLIN};
    uint64_t head[2];
    int index = 0;
    while (index < BUFFERS && !queued[index]) index++;
    if (index == BUFFERS || read(fd, head, sizeof head) != sizeof head) return fail(EAGAIN);
    for (size_t have = 0; have < head[0] && poll(&pipe, 1, -1) > 0;)
        have += read(fd, memory[index] + have, head[0] - have);
    queued[index] = 0;
    *buffer = (struct v4l2_buffer){.index = index, .type = buffer->type, .memory = buffer->memory,
        .bytesused = head[0], .length = LENGTH, .timestamp = {head[1] / 1000000, head[1] % 1000000}};
    return 0;
}

int ioctl(int fd, unsigned long request, void *argument) {
    if (_IOC_TYPE(request) != 'V') return syscall(SYS_ioctl, fd, request, argument);
    struct v4l2_buffer *buffer = argument;
    struct v4l2_pix_format *asked = &((struct v4l2_format *)argument)->fmt.pix;
    uint32_t index = *(uint32_t *)argument, jpeg = !getenv("RAW_ONLY");
    switch ((uint32_t)request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_S_FMT:
        format = *asked;
        if (!jpeg || format.pixelformat != V4L2_PIX_FMT_MJPEG) format.pixelformat = V4L2_PIX_FMT_YUYV;
        /* falls through */
    case VIDIOC_G_FMT: *asked = format; return 0;
    case VIDIOC_QUERYBUF: buffer->length = LENGTH; buffer->m.offset = index * LENGTH; queued[index] = 0; return 0;
    case VIDIOC_QBUF: return queued[index]++ ? fail(EINVAL) : 0;
    case VIDIOC_DQBUF: return dequeue(fd, buffer);
    case VIDIOC_STREAMON: fprintf(stderr, "streaming %dx%d\n", format.width, format.height); return 0;
    case VIDIOC_S_CTRL: {
        struct v4l2_control *control = argument;
        if (control->id == V4L2_CID_EXPOSURE_AUTO_PRIORITY && !control->value) fputs("rate held\n", stderr);
        return 0;
    }
    case VIDIOC_ENUM_FMT:
        ((struct v4l2_fmtdesc *)argument)->pixelformat = index ? V4L2_PIX_FMT_MJPEG : V4L2_PIX_FMT_YUYV;
        return index <= jpeg ? 0 : fail(EINVAL);
    case VIDIOC_ENUM_FRAMESIZES: {
        struct v4l2_frmsizeenum *size = argument;
        size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
        size->discrete = index ? (struct v4l2_frmsize_discrete){1920, 1080} : (struct v4l2_frmsize_discrete){640, 480};
        return index < 2 ? 0 : fail(EINVAL);
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
        struct v4l2_frmivalenum *interval = argument;
        int slow = index || (interval->pixel_format == V4L2_PIX_FMT_YUYV && interval->width > 640);
        interval->discrete = (struct v4l2_fract){1, slow ? 5 : 30};
        return index < 2 ? 0 : fail(EINVAL);
    }
    case VIDIOC_REQBUFS: case VIDIOC_STREAMOFF: case VIDIOC_S_PARM: case VIDIOC_G_PARM: return 0;
    default: return fail(EINVAL);
    }
}

void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset) {
    struct stat node;
    if (fd < 0 || fstat(fd, &node) || !S_ISFIFO(node.st_mode))
        return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
    return memory[offset / LENGTH] = mmap(0, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));
