#include "trace/foreign/nsight/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <filesystem>

#include "trace/error.hpp"

namespace ptk::foreign {
namespace {

/// `immutable` keeps SQLite from taking locks, and from making files beside this one.
std::string uri_of(const std::string& path) {
    const std::string absolute = std::filesystem::absolute(path);
    std::string uri = "file://";
    for (const char c : absolute) {
        uri += c == '/' ? "/" : fmt::format("%{:02x}", static_cast<uint8_t>(c));
    }
    return uri + "?immutable=1";
}

}  // namespace

int64_t Columns::number(int column) const { return sqlite3_column_int64(statement_, column); }

bool Columns::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::string_view Columns::text(int column) const {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
    return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(InputStream& file) : path_(file.path()), handle_(nullptr, sqlite3_close) {
    const std::optional<std::string> direct = file.direct_path();
    sqlite3* opened = nullptr;
    int status = sqlite3_open_v2(direct ? uri_of(*direct).c_str() : ":memory:", &opened,
                                 SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(opened);
    if (status == SQLITE_OK && !direct) {
        std::string block(size_t{1} << 20, '\0');
        while (const size_t count = file.read(block)) bytes_.append(block, 0, count);
        // These two bytes of the header ask for a write-ahead log, which a database in memory cannot have.
        if (constexpr size_t versions_at = 18; bytes_.size() > versions_at + 1) bytes_.replace(versions_at, 2, "\1\1");
        status = sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes_.data()),
                                     std::ssize(bytes_), std::ssize(bytes_), SQLITE_DESERIALIZE_READONLY);
    }
    if (status != SQLITE_OK) fail();
    // A view or a virtual table could compute for ever.
    sqlite3_db_config(opened, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    query("PRAGMA cell_size_check = ON", [](Columns) {});
}

void Database::fail() const {
    throw Error(
        fmt::format("cannot read {}: it is damaged, cut off, or from an Nsight Systems that pertoken does not "
                    "know (SQLite says: {})",
                    path_, sqlite3_errmsg(handle_.get())));
}

void Database::query(const std::string& sql, const std::function<void(Columns)>& on_row) const {
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement{prepared, sqlite3_finalize};
    if (status != SQLITE_OK) fail();
    while ((status = sqlite3_step(prepared)) == SQLITE_ROW) on_row(Columns{prepared});
    if (status != SQLITE_DONE) fail();
}

bool Database::has_table(std::string_view name_pattern) const {
    bool found = false;
    query(fmt::format("SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name GLOB '{}'",
                      name_pattern),
          [&](Columns) { found = true; });
    return found;
}

bool Database::has_column(const std::string& table, const std::string& column) const {
    return sqlite3_table_column_metadata(handle_.get(), nullptr, table.c_str(), column.c_str(), nullptr, nullptr,
                                         nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::select(const std::string& table, std::string_view columns,
                      const std::function<void(Columns)>& on_row) const {
    if (has_table(table)) query(fmt::format("SELECT {} FROM {}", columns, table), on_row);
}

void Database::select_row(const std::string& table, std::string_view columns, int64_t id,
                          const std::function<void(Columns)>& on_row) const {
    query(fmt::format("SELECT {} FROM {} WHERE id = {} LIMIT 1", columns, table, id), on_row);
}

}  // namespace ptk::foreign
