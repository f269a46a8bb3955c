// One rater's work on a study, from where they last stopped.
#pragma once

#include "chat/study.hpp"

namespace throng::chat {

class Sitting {
 public:
  /// Locks the rater's answers and opens all the systems, so that no wait later on gives one away. `study`
  /// and `backend` must outlive it.
  Sitting(const Study& study, int rater, Backend& backend, const Path& data);

  /// Goes on until the rater has finished or the input ends. Each turn and answer is saved before the next.
  void run(Console& console);

 private:
  class Lock {
   public:
    explicit Lock(const Path& file);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    int descriptor_;
  };

  enum class Step : uint8_t { kOn, kBack, kLeave };

  // These are about the last record.
  [[nodiscard]] const Round& round() const;
  [[nodiscard]] const Item& item() const;
  void introduce(Console& console) const;
  System& replay();
  Step converse(Console& console);
  Step question(Console& console);

  /// The next line that is not a request for help.
  std::optional<std::string> ask(Console& console, std::string_view label) const;
  [[nodiscard]] std::string help() const;
  void save() const { study_.save(rater_, records_); }

  const Study& study_;
  const Plan& plan_;
  int rater_;
  Lock lock_;
  std::vector<Record> records_;
  std::vector<std::unique_ptr<System>> systems_;
};

}  // namespace throng::chat
