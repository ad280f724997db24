#include "core/judge/stream.h"

static const char *problem_of(const spw_stream *stream, const spw_signal *signal, bool is_cut) {
    if (signal->unreadable && is_cut) return "the stream ended in the middle of an event";
    if (signal->unreadable) return "an event of the stream is not JSON";
    if (stream->shape && signal->shape && signal->shape != stream->shape)
        return "the stream is an answer of another API";
    if (signal->last && !spw_stream_is_whole(stream)) return SPW_UNFINISHED;
    return NULL;
}

spw_event_verdict spw_stream_take(spw_stream *stream, spw_sse_event event, bool is_cut) {
    spw_signal signal = spw_signal_of_event(event.name, event.data);
    bool is_foreign = stream->shape && signal.shape != stream->shape;
    if (!is_foreign) stream->continued |= signal.continued;
    if (!is_foreign && !signal.error) stream->finished |= signal.finished;

    spw_event_verdict verdict = {SPW_EVENT_TAKEN, problem_of(stream, &signal, is_cut), signal};
    if (!signal.error && !verdict.problem) {
        stream->has_content |= signal.content || signal.finished;
        stream->is_at_work |= stream->has_content || signal.thinking;
        stream->has_last = signal.last;
    } else if (spw_stream_is_whole(stream)) {
        verdict.kind = SPW_EVENT_NEEDLESS;
    } else {
        verdict.kind = signal.error ? SPW_EVENT_ERROR : SPW_EVENT_MALFORMED;
    }
    return verdict;
}
