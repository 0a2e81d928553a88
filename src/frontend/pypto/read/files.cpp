#include "frontend/pypto/recording.h"

namespace flowverify::pypto {

// A stage file is not stored if later ones replace all of its bodies.
Files stored_recording(const std::string& folder, const frontend::Stored& stored, const std::string& prefix) {
  const Files kept = frontend::stored_files(folder, stored, prefix);
  return {folder, [kept, names = stored.files, prefix](const std::string& path) -> std::string {
            return names.contains(prefix + path) || path == kManifest ? kept.read(path) : "{}";
          }};
}

std::optional<std::string> source_text(const std::string& folder, const std::string& file) {
  return frontend::copied_source(folder, "sources/" + file);
}

}  // namespace flowverify::pypto
