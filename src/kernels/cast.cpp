#include "kernels/cast.h"

#include "kernels/caster.h"

namespace flowverify::kernels {

void cast(const View& in, const View& out, Conversion how) {
  if (in.type == out.type && in.data == out.data && in.shape == out.shape) return;
  const Caster caster(in.type, out.type, how);
  for_each_plane<2>({&out, &in}, [&](const Plane<2>& plane) {
    caster.run(plane.of[1], plane.of[0], plane.rows, plane.length);
  });
}

}  // namespace flowverify::kernels
