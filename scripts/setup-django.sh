# Sourced by test, after setup.sh: gets the source of Django 4.1.3 from PyPI, with what its tests need.
# A published trajectory of SWE-bench mends that code. Without it, the test that replays the trajectory shows as skipped.

django=$cache/django-4.1.3
if [ -n "$conda" ] && [ ! -d "$django" ]; then
  from_conda python-3.13 python=3.13 pip
  say "Installing from PyPI, into .cache/: Django"
  django_pip=("$cache/python-3.13/bin/python" -m pip --quiet)
  quietly "${django_pip[@]}" download --no-deps --no-binary Django --dest "$scratch/django" Django==4.1.3
  tar -xzf "$scratch"/django/*.tar.gz -C "$scratch/django"
  quietly "${django_pip[@]}" install --no-compile --target "$scratch/django/Django-4.1.3/vendor" asgiref==3.5.2 sqlparse==0.4.3 tzdata==2022.6
  mv "$scratch/django/Django-4.1.3" "$django"
fi
