/* An ALSA capture device with one fixed format, as an I2S or USB microphone has.
 *
 * Its ALSA configuration gives `file` (raw samples in that format, which are looped), `format`,
 * `rate`, `channels`, `speed` (a multiple of real time) and `errno` (if not 0, opening fails). */
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

struct sound_card {
    snd_pcm_ioplug_t plugin;
    char *content;
    size_t content_bytes;
    long speed;
    snd_pcm_uframes_t captured_count; /* Frames captured since the start. */
};

static int set_timer(snd_pcm_ioplug_t *plugin, long long nanoseconds) {
    struct timespec interval = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    return timerfd_settime(plugin->poll_fd, 0, &(struct itimerspec){interval, interval}, NULL);
}

/* The timer expires once per period, like a card's interrupt. */
static int start_capture(snd_pcm_ioplug_t *plugin) {
    struct sound_card *card = plugin->private_data;
    card->captured_count = 0;
    return set_timer(plugin, 1000000000LL * plugin->period_size / plugin->rate / card->speed);
}

static int stop_capture(snd_pcm_ioplug_t *plugin) {
    ((struct sound_card *)plugin->private_data)->captured_count = 0;
    return set_timer(plugin, 0);
}

/* The card waits for a slow reader, so that a loaded machine causes no overflow. */
static snd_pcm_sframes_t update_pointer(snd_pcm_ioplug_t *plugin) {
    struct sound_card *card = plugin->private_data;
    uint64_t period_count = 0;
    if (read(plugin->poll_fd, &period_count, sizeof period_count) < 0) return card->captured_count;
    while (period_count-- &&
           card->captured_count + 2 * plugin->period_size <= plugin->appl_ptr + plugin->buffer_size)
        card->captured_count += plugin->period_size;
    return card->captured_count;
}

static int translate_poll_events(snd_pcm_ioplug_t *plugin, struct pollfd *descriptors,
                                 unsigned descriptor_count, unsigned short *events) {
    *events = update_pointer(plugin) >= plugin->appl_ptr + plugin->period_size ? POLLIN : 0;
    return 0;
}

static snd_pcm_sframes_t transfer_frames(snd_pcm_ioplug_t *plugin,
                                         const snd_pcm_channel_area_t *areas,
                                         snd_pcm_uframes_t offset, snd_pcm_uframes_t frame_count) {
    struct sound_card *card = plugin->private_data;
    size_t stride = areas->step / 8, position = plugin->appl_ptr * stride;
    char *target = (char *)areas->addr + offset * stride;
    for (size_t remaining = frame_count * stride, length; remaining; remaining -= length) {
        position %= card->content_bytes;
        length = card->content_bytes - position;
        if (length > remaining) length = remaining;
        memcpy(target, card->content + position, length);
        target += length, position += length;
    }
    return frame_count;
}

static int close_card(snd_pcm_ioplug_t *plugin) {
    struct sound_card *card = plugin->private_data;
    munmap(card->content, card->content_bytes);
    close(plugin->poll_fd);
    free(card);
    return 0;
}

static long get_integer(snd_config_t *config, const char *key) {
    long value = 0;
    if (snd_config_search(config, key, &config) == 0) snd_config_get_integer(config, &value);
    return value;
}

static const char *get_string(snd_config_t *config, const char *key) {
    const char *value = "";
    if (snd_config_search(config, key, &config) == 0) snd_config_get_string(config, &value);
    return value;
}

SND_PCM_PLUGIN_DEFINE_FUNC(sound_card) {
    static const snd_pcm_ioplug_callback_t callbacks = {
        .start = start_capture, .stop = stop_capture, .pointer = update_pointer,
        .poll_revents = translate_poll_events, .transfer = transfer_frames, .close = close_card};
    if (stream == SND_PCM_STREAM_PLAYBACK) return -ENOENT;
    if (get_integer(conf, "errno")) return -get_integer(conf, "errno");

    struct stat file_status;
    int descriptor = open(get_string(conf, "file"), O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &file_status) < 0) return -errno;
    struct sound_card *card = calloc(1, sizeof *card);
    card->content_bytes = file_status.st_size;
    card->content = mmap(NULL, card->content_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    card->speed = get_integer(conf, "speed");
    close(descriptor);

    snd_pcm_ioplug_t *plugin = &card->plugin;
    plugin->version = SND_PCM_IOPLUG_VERSION;
    plugin->name = "sound_card";
    plugin->flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA; /* The pointer does not wrap at the buffer. */
    plugin->callback = &callbacks;
    plugin->private_data = card;
    plugin->poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
    plugin->poll_events = POLLIN;
    int result = snd_pcm_ioplug_create(plugin, name, stream, mode);
    if (result < 0) return result;

    unsigned accesses[] = {SND_PCM_ACCESS_MMAP_INTERLEAVED, SND_PCM_ACCESS_RW_INTERLEAVED};
    unsigned format = snd_pcm_format_value(get_string(conf, "format"));
    unsigned rate = get_integer(conf, "rate"), channels = get_integer(conf, "channels");
    snd_pcm_ioplug_set_param_list(plugin, SND_PCM_IOPLUG_HW_ACCESS, 2, accesses);
    snd_pcm_ioplug_set_param_list(plugin, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    snd_pcm_ioplug_set_param_list(plugin, SND_PCM_IOPLUG_HW_RATE, 1, &rate);
    snd_pcm_ioplug_set_param_list(plugin, SND_PCM_IOPLUG_HW_CHANNELS, 1, &channels);
    snd_pcm_ioplug_set_param_minmax(plugin, SND_PCM_IOPLUG_HW_PERIOD_BYTES, 512, 1 << 17);
    snd_pcm_ioplug_set_param_minmax(plugin, SND_PCM_IOPLUG_HW_PERIODS, 2, 32);
    *pcmp = plugin->pcm;
    return 0;
}
SND_PCM_PLUGIN_SYMBOL(sound_card);
