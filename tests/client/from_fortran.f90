! Calls libcxclient through ISO_C_BINDING alone.
program from_fortran
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: cx_array
    type(c_ptr) :: dtype
    integer(c_int) :: rank
    type(c_ptr) :: shape, data
    integer(c_size_t) :: bytes
  end type

  type, bind(c) :: cx_field
    integer(c_int64_t) :: opaque(7)
  end type

  interface
    integer(c_int) function cx_connect(socket, connection) bind(c)
      import
      type(c_ptr), value :: socket
      type(c_ptr), intent(out) :: connection
    end function
    integer(c_int) function cx_close(connection) bind(c)
      import
      type(c_ptr), value :: connection
    end function
    integer(c_int) function cx_fetch_into(connection, text, arguments, flags, memory, capacity, &
                                          array) bind(c)
      import
      type(c_ptr), value :: connection, memory
      character(kind=c_char), intent(in) :: text(*)
      type(cx_field), intent(in) :: arguments(*)
      integer(c_int), value :: flags
      integer(c_size_t), value :: capacity
      type(cx_array), intent(out) :: array
    end function
    type(cx_field) function cx_end() bind(c)
      import
    end function
    type(cx_field) function cx_integer(name, number) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: number
    end function
    type(cx_field) function cx_complex(name, re, im) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: re, im
    end function
  end interface

  type(c_ptr) :: connection
  type(cx_array) :: array
  type(cx_field) :: arguments(3)
  complex(c_double_complex), target :: values(3)

  ! A field points to its name, which a literal outlasts.
  arguments = [cx_integer("n" // c_null_char, 3_c_int64_t), &
               cx_complex("z" // c_null_char, 1d0, 2d0), cx_end()]
  if (cx_connect(c_null_ptr, connection) /= 0) error stop "cannot connect"
  if (cx_fetch_into(connection, "z * arange(n)" // c_null_char, arguments, 0, c_loc(values), &
                    c_sizeof(values), array) /= 0) error stop "cannot fetch"
  print "(i0, 6(1x, i0))", array%rank, nint(real(values)), nint(aimag(values))
  if (cx_close(connection) /= 0) error stop "cannot close"
end program
