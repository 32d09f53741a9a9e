// A SQLite file that someone else wrote, opened only to be read.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "trace/input/input_stream.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ptk::foreign {

/// The current row of a query.
class Columns {
public:
    explicit Columns(sqlite3_stmt* statement) : statement_(statement) {}

    /// 0 for NULL.
    int64_t number(int column) const;
    bool is_null(int column) const;
    /// It lasts until the next row.
    std::string_view text(int column) const;

private:
    sqlite3_stmt* statement_;
};

/// Its failures are Errors that name the file.
class Database {
public:
    /// A file that is packed, or comes through a pipe, is held in memory.
    explicit Database(InputStream& file);

    bool has_table(std::string_view name_pattern) const;
    bool has_column(const std::string& table, const std::string& column) const;
    /// Does nothing if there is no such table.
    void select(const std::string& table, std::string_view columns, const std::function<void(Columns)>& on_row) const;
    /// The row whose `id` is this one.
    void select_row(const std::string& table, std::string_view columns, int64_t id,
                    const std::function<void(Columns)>& on_row) const;

private:
    void query(const std::string& sql, const std::function<void(Columns)>& on_row) const;
    [[noreturn]] void fail() const;

    std::string path_;
    std::string bytes_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace ptk::foreign
