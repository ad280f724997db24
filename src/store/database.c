#include "store/database.h"
#include "base/json_write.h"
#include "core/json/json.h"
#include "store/schema.def"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUSY_MS 500
#define STATE_LIFE_MS (INT64_C(62) * 86400000) /* longer than any month's spending matters */

static bool fail(struct database *db, const char *problem) {
    snprintf(db->problem, sizeof db->problem, "%s", problem);
    return false;
}

static bool check(struct database *db, int code) {
    if (code == SQLITE_OK || code == SQLITE_DONE || code == SQLITE_ROW) return true;
    db->is_damaged |= code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return fail(db, sqlite3_errstr(code));
}

static bool run(struct database *db, const char *format, ...) PRINTF_LIKE(2, 3);
static bool run(struct database *db, const char *format, ...) {
    struct buffer sql = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&sql, format, arguments);
    va_end(arguments);
    bool ok = check(db, sql.failed ? SQLITE_NOMEM
                                   : sqlite3_exec(db->sqlite, buffer_text(&sql), NULL, NULL, NULL));
    buffer_free(&sql);
    return ok;
}

static sqlite3_stmt *prepare(struct database *db, const char *sql) {
    sqlite3_stmt *statement = NULL;
    check(db, sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL));
    return statement;
}

static void bind_text(sqlite3_stmt *statement, int place, spw_span text) {
    sqlite3_bind_text(statement, place, text.ptr, (int)text.len, SQLITE_STATIC);
}

static spw_span text_at(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return (spw_span){text, (size_t)sqlite3_column_bytes(statement, column)};
}

/* Nothing is written until the file is known to be new, or ours and of this format. */
static bool adopt(struct database *db) {
    sqlite3_stmt *marks =
        prepare(db, "SELECT (SELECT count(*) FROM sqlite_master), application_id, user_version "
                    "FROM pragma_application_id, pragma_user_version");
    bool is_read = marks && check(db, sqlite3_step(marks));
    int tables = sqlite3_column_int(marks, 0), application = sqlite3_column_int(marks, 1),
        format = sqlite3_column_int(marks, 2);
    sqlite3_finalize(marks);
    if (!is_read) return false;
    if (format > FORMAT) return fail(db, "it is of a newer format than this version knows");
    if (tables && application != APPLICATION_ID)
        return fail(db, "it is another program's database");
    if (db->path) chmod(db->path, S_IRUSR | S_IWUSR);
    if (!run(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = "
                 "-512; PRAGMA journal_size_limit = 4194304"))
        return false;
    return tables ||
           run(db,
               "BEGIN IMMEDIATE; %s %s PRAGMA application_id = %d; PRAGMA user_version = %d; "
               "COMMIT",
               REQUESTS_TABLE, db->path ? USAGE_TABLE : USAGE_VIEW, APPLICATION_ID, FORMAT);
}

static bool load_state(struct database *db, int64_t now_ms) {
    sqlite3_stmt *rows = prepare(db, "SELECT max(?1 - saved_ms, 0), value FROM state");
    int code = SQLITE_OK;
    sqlite3_bind_int64(rows, 1, now_ms);
    while (rows && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        spw_span value = text_at(rows, 1);
        buffer_printf(&db->saved, "%lld\t%.*s\n", sqlite3_column_int64(rows, 0), SPAN_ARG(value));
    }
    sqlite3_finalize(rows);
    return rows && check(db, code);
}

void database_close(struct database *db) {
    sqlite3_finalize(db->insert);
    sqlite3_close(db->sqlite);
    db->insert = NULL;
    db->sqlite = NULL;
}

static bool open_database(struct database *db, int64_t now_ms) {
    /* SQLite would make it readable by all, and gives its other files the same mode. */
    int fd = db->path ? open(db->path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : 0;
    if (fd < 0) return fail(db, strerror(errno));
    if (db->path) close(fd);
    if (check(db, sqlite3_open_v2(db->path ? db->path : ":memory:", &db->sqlite,
                                  SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))) {
        sqlite3_busy_timeout(db->sqlite, BUSY_MS);
        if (adopt(db) && load_state(db, now_ms))
            db->insert = prepare(db, "INSERT OR IGNORE INTO requests VALUES "
                                     "(?,?,?,?,?,?,?,'['||?||']',?,?,?,?,?,?,?,?)");
    }
    if (!db->insert) database_close(db);
    return db->insert != NULL;
}

static bool insert(struct database *db, const struct record *record) {
    int place = 1;
    sqlite3_bind_int64(db->insert, place++, (int64_t)record->id);
    for (size_t i = 0; i < RECORD_TEXTS; i++) bind_text(db->insert, place++, record->texts[i]);
    for (size_t i = 0; i < RECORD_COUNTS; i++, place++)
        if (record->counts[i] >= 0) sqlite3_bind_int64(db->insert, place, record->counts[i]);
    if (record->cost >= 0) sqlite3_bind_double(db->insert, place, record->cost);
    int code = sqlite3_step(db->insert);
    sqlite3_reset(db->insert);
    sqlite3_clear_bindings(db->insert);
    return check(db, code);
}

static bool save_state(struct database *db, spw_span lines, int64_t now_ms) {
    if (!lines.len) return true;
    sqlite3_stmt *put = prepare(db, "REPLACE INTO state VALUES (?, ?, ?)");
    bool ok = put != NULL;
    while (ok && lines.len) {
        spw_span value = span_cut(&lines, '\n');
        bind_text(put, 1, span_cut(&value, '\t'));
        bind_text(put, 2, value);
        sqlite3_bind_int64(put, 3, now_ms);
        ok = check(db, sqlite3_step(put));
        sqlite3_reset(put);
    }
    sqlite3_finalize(put);
    return ok &&
           run(db, "DELETE FROM state WHERE saved_ms < %lld", (long long)(now_ms - STATE_LIFE_MS));
}

/* A part at a time, so that a shorter `keep` holds up no write. */
static bool prune(struct database *db, size_t added, int64_t oldest_ms) {
    if (!db->path)
        return run(db,
                   "DELETE FROM requests WHERE id <= (SELECT id FROM requests ORDER BY id DESC "
                   "LIMIT 1 OFFSET %d)",
                   KEPT_IN_MEMORY);
    return oldest_ms <= 0 ||
           run(db,
               "DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE id < %lld LIMIT "
               "%zu); DELETE FROM usage WHERE minute < %lld",
               (long long)id_at(oldest_ms), added + 5000, (long long)(oldest_ms / 60000));
}

bool database_write(struct database *db, const struct batch *batch, int64_t now_ms,
                    int64_t keep_ms) {
    if (db->is_damaged) return false;
    db->problem[0] = '\0';
    if (!db->sqlite && !open_database(db, now_ms)) return false;
    size_t count = vector_count(&batch->records);
    bool ok = run(db, "BEGIN IMMEDIATE");
    for (size_t i = 0; ok && i < count; i++) ok = insert(db, batch->records.items[i]);
    ok = ok && save_state(db, buffer_span(&batch->state), now_ms) &&
         prune(db, count, now_ms - keep_ms) && run(db, "COMMIT");
    if (!ok) sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    return ok;
}

static void put_request(struct buffer *out, sqlite3_stmt *row, bool with_steps) {
    int column = 0;
    struct record record = record_new((uint64_t)sqlite3_column_int64(row, column++));
    for (size_t i = 0; i < RECORD_TEXTS; i++) record.texts[i] = text_at(row, column++);
    for (size_t i = 0; i < RECORD_COUNTS; i++, column++)
        if (sqlite3_column_type(row, column) != SQLITE_NULL)
            record.counts[i] = sqlite3_column_int64(row, column);
    if (sqlite3_column_type(row, column) != SQLITE_NULL)
        record.cost = sqlite3_column_double(row, column);
    spw_span *steps = &record.texts[TEXT_STEPS];
    *steps = json_is_array(*steps) && spw_json_valid(*steps)
                 ? span_after(span_first(*steps, span_trim(*steps).len - 1), 1)
                 : NO_SPAN;
    record_write_json(out, &record, with_steps);
}

static void put_usage(struct buffer *out, sqlite3_stmt *row) {
    json_put(out, NULL, "{");
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *name = sqlite3_column_name(row, column);
        if (sqlite3_column_type(row, column) == SQLITE_TEXT)
            json_put_span(out, name, text_at(row, column));
        else
            json_put_amount(out, name, sqlite3_column_double(row, column));
    }
    buffer_putc(out, '}');
}

/* Whatever a client has chosen is bound, and never written here. */
static void write_sql(struct buffer *sql, const struct query *query) {
    static const char *const groupings[GROUPINGS][2] = {
        [BY_TARGET] = {"target", "target"},
        [BY_CLIENT] = {"client", "client"},
        [BY_ROUTE] = {"route", "route"},
        [BY_DAY] = {"date(minute * 60, 'unixepoch') AS day", "minute / 1440"},
        [BY_HOUR] = {"strftime('%Y-%m-%dT%H:00Z', minute * 60, 'unixepoch') AS hour, target",
                     "minute / 60, target"}};
    const char *own = query->client ? " AND client = ?2" : "";
    if (query->kind == QUERY_ONE)
        buffer_printf(sql, "SELECT * FROM requests WHERE id = ?1%s", own);
    else if (query->kind == QUERY_LIST)
        buffer_printf(sql, "SELECT * FROM requests %s WHERE id < ?1%s ORDER BY id DESC LIMIT %d",
                      query->failed_only ? "INDEXED BY requests_failed" : "",
                      query->failed_only ? (query->client ? " AND outcome != 'ok' AND client = ?2"
                                                          : " AND outcome != 'ok'")
                                         : own,
                      query->limit);
    else
        buffer_printf(
            sql,
            "SELECT %s, total(requests) AS requests, total(failed) AS failed, total(input) AS "
            "input, total(cached) AS cached, total(cache_write) AS cache_write, total(output) AS "
            "output, total(cost) AS cost, total(fallback * requests) AS fallback_requests, "
            "total(fallback * cost) AS fallback_cost, total(unreported) AS unreported, "
            "total(unpriced) AS unpriced FROM usage WHERE minute >= ?1%s GROUP BY %s LIMIT 10000",
            groupings[query->by][0], own, groupings[query->by][1]);
}

const char *database_ask(struct database *db, const struct query *query, struct buffer *out) {
    if (!db->sqlite) return db->problem;
    struct buffer sql = {0};
    sqlite3_stmt *rows = NULL;
    write_sql(&sql, query);
    int code = sqlite3_prepare_v2(db->sqlite, buffer_text(&sql), -1, &rows, NULL);
    sqlite3_bind_int64(rows, 1,
                       query->kind == QUERY_USAGE ? query->since_ms / 60000 : (int64_t)query->id);
    if (query->client) bind_text(rows, 2, span_of(query->client));
    while (rows && (code = sqlite3_step(rows)) == SQLITE_ROW) {
        if (query->kind == QUERY_USAGE)
            put_usage(out, rows);
        else
            put_request(out, rows, query->kind == QUERY_ONE);
    }
    sqlite3_finalize(rows);
    buffer_free(&sql);
    return code == SQLITE_DONE ? NULL : sqlite3_errstr(code == SQLITE_OK ? SQLITE_NOMEM : code);
}

void batch_free(struct batch *batch) {
    for (size_t i = 0; i < vector_count(&batch->records); i++) free(batch->records.items[i]);
    vector_free(&batch->records);
    buffer_free(&batch->state);
}
